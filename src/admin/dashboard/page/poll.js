// Repeats a request while the tab is visible.

const PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 5000;
// The pause is this many times what the answer took, so that a busy worker is asked less often.
const PAUSE_PER_WAIT = 10;

/**
 * Calls `load(signal)` again and again, one call at a time, and passes each outcome to `done(value, error)`.
 * The function that it returns asks at once, and discards an answer that is on its way.
 */
export function poll(load, done) {
  let timer, controller;

  async function refresh() {
    clearTimeout(timer);
    controller?.abort();
    if (document.hidden) return;
    const { signal } = (controller = new AbortController());
    const start = performance.now();
    const [value, error] = await load(signal).then(
      (answer) => [answer, null],
      (failure) => [null, failure],
    );
    if (signal.aborted) return;
    const pause = Math.max(PAUSE_MS, (performance.now() - start) * PAUSE_PER_WAIT);
    timer = setTimeout(refresh, Math.min(pause, LONGEST_PAUSE_MS));
    done(value, error);
  }

  document.addEventListener("visibilitychange", refresh);
  return refresh;
}
