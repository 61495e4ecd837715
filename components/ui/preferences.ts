/** Small settings of the page itself. Where the browser forbids storage, they last until a reload. */

export const PREFERENCE_PREFIX = "hedgerow.1.";

export function readPreference(name: string): string | null {
  try {
    return localStorage.getItem(PREFERENCE_PREFIX + name);
  } catch {
    return null;
  }
}

export function writePreference(name: string, value: string): void {
  try {
    localStorage.setItem(PREFERENCE_PREFIX + name, value);
  } catch {
    // Storage is forbidden, and losing a preference is harmless.
  }
}
