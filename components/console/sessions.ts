/** Keeps the user's rows and SQL when something else takes their place in the console. */

import { type ConsoleSession, type ConsoleState, EMPTY_CONSOLE } from "../../lib/core/console-state";
import { shortHash } from "../../lib/core/sql/rewrite";

function hashOf({ sql, log, users }: ConsoleSession): string {
  return shortHash(JSON.stringify([sql, log, users]));
}

/** The present session, if it holds anything of the user's. */
function ownSession(state: ConsoleState): ConsoleSession[] {
  const { sql, runAs, users, log, loaded } = state;
  return [loaded, hashOf(EMPTY_CONSOLE)].includes(hashOf(state)) ? [] : [{ sql, runAs, users, log }];
}

export function replaceSession(state: ConsoleState, next: ConsoleState): ConsoleState {
  return { ...next, setAside: [...(state.setAside ?? []), ...ownSession(state)], loaded: hashOf(next) };
}

/** Brings back the latest session that was set aside. The present one goes to the far end of the list. */
export function restoreSession(state: ConsoleState): ConsoleState {
  const { setAside = [] } = state;
  const rest = [...ownSession(state), ...setAside.slice(0, -1)];
  return { ...state, ...setAside.at(-1), setAside: rest, loaded: undefined, comparison: null };
}

export function hasOwnSession(state = EMPTY_CONSOLE): boolean {
  return [...ownSession(state), ...(state.setAside ?? [])].length > 0;
}
