// Asks for the token when the worker wants one, and forgets it on request.

import { hasToken, setToken } from "./api.js";
import { byId, render } from "./dom.js";
import { notify, onChange, refreshWorker, worker } from "./worker.js";

const [form, field, lock] = ["token-form", "token", "forget-token"].map(byId);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const token = field.value.trim();
  field.value = "";
  // A token is printable ASCII, and `fetch` would refuse some other text as a header.
  worker.wasTokenWrong = !/^[ -~]+$/.test(token);
  if (!worker.wasTokenWrong) setToken(token);
  refreshWorker();
  notify();
});

lock.addEventListener("click", () => {
  setToken(null);
  location.reload();
});

onChange(() => {
  const appears = worker.needsToken && form.hidden;
  form.hidden = !worker.needsToken;
  lock.hidden = worker.needsToken || !hasToken();
  render(byId("token-error"), worker.wasTokenWrong && "The worker does not accept that token.");
  if (appears) field.focus();
});
