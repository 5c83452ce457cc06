// Starts the page. Each view listens to `worker.js`, and to its own controls.

import "./connection.js";
import "./token.js";
import "./summary.js";
import "./traffic.js";
import "./groups.js";
import "./group.js";
import "./overrides.js";
import "./health.js";
import { notify, refreshWorker } from "./worker.js";

refreshWorker();
notify();
// Countdowns and ages move between answers.
setInterval(() => document.hidden || notify(), 1000);
