const INTERVAL = 2000; // nodes report this often

/**
 * Runs step now, then every two seconds while the tab is visible, until signal aborts.
 * Runs never overlap, so an old answer cannot overwrite a newer one.
 * @param {() => Promise<void>} step handles its own errors
 * @param {AbortSignal} signal
 * @returns {() => Promise<void>} runs it once more, without waiting for the interval
 */
export function poll(step, signal) {
  let timer = 0;
  let last = Promise.resolve();

  function run() {
    last = last.then(async () => {
      clearTimeout(timer);
      if (signal.aborted) return;
      await step();
      if (!document.hidden) timer = setTimeout(run, INTERVAL);
    });
    return last;
  }

  document.addEventListener("visibilitychange", () => document.hidden || run(), { signal });
  run();
  return run;
}
