/** What the scripts for long runs share. */

export function wholeNumber(option: string, text: string, least: number): number {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${option} takes a whole number of at least ${least}, not "${text}".`);
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Keeps Ctrl+C from ending the process, and returns a test for whether it was pressed. */
export function stopsOnSignal(): () => boolean {
  let isInterrupted = false;
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      isInterrupted = true;
    });
  }
  return () => isInterrupted;
}
