// How a page stays fresh: one request at a time, none from a hidden tab, and none once the page is left.

import { isAbort } from "./api.js";

const BUSY_MS = 1000;
const IDLE_MS = 15_000;

/**
 * Calls `refresh` often while `isBusy()`, else seldom. While it fails, `stale` says why.
 * Returns a function that refreshes at once.
 */
export function poll(signal, { refresh, isBusy, stale }) {
  let timer;
  let running = false;
  let again = false;

  function schedule() {
    if (!signal.aborted) timer = setTimeout(() => document.hidden || run(), isBusy() ? BUSY_MS : IDLE_MS);
  }

  async function run() {
    again = running;
    if (running) return;
    running = true;
    clearTimeout(timer);
    try {
      await refresh();
      stale.textContent = "";
    } catch (error) {
      if (!isAbort(error)) stale.textContent = `This may be out of date. ${error.message}`;
    }
    running = false;
    if (again) run();
    else schedule();
  }

  document.addEventListener("visibilitychange", () => document.hidden || run(), { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  schedule();
  return run;
}
