/**
 * How much stack Postgres gets. Its calls nest on the JavaScript stack too, where they take far more room, and PGlite
 * doesn't survive an overflow there.
 */

import { groupsOf } from "../../core/collections";
import { SQLSTATE } from "../../core/sql/sqlstate";
import type { SqlError } from "../connection";
import { MAX_STACK_KB } from "./internals";

/** In kB. `safe` never overflows the JavaScript stack. `deep` may, so it is only for work that doesn't recurse. */
export interface StackLimits {
  readonly safe: number;
  readonly deep: number;
}

/** For the stack of about 1 MB that a browser's worker and Node's main thread have. */
export const SMALL_STACK: StackLimits = { safe: 15, deep: 100 };
export const LARGE_STACK: StackLimits = { safe: MAX_STACK_KB, deep: MAX_STACK_KB };
/** The JavaScript stack that `LARGE_STACK` needs. */
export const LARGE_STACK_MB = 64;

export const STACK_DEPTH = SQLSTATE.STATEMENT_TOO_COMPLEX;
/** A routine that is running this many times over is taken to recurse. */
const RECURSIVE_DEPTH = 3;

function recurses({ context = "" }: SqlError): boolean {
  const routines = context.match(/^(PL\/pgSQL|SQL) function ("[^"]*"|[^(\n]*)/gm) ?? [];
  return groupsOf(routines, String).some(({ length }) => length >= RECURSIVE_DEPTH);
}

/** Whether an error is the sandbox's own, because a server's stack would have been enough. */
export function lacksStack(error: SqlError): boolean {
  return (
    error.message.endsWith("regular expression is too complex") || (error.code === STACK_DEPTH && !recurses(error))
  );
}

/** Postgres's own hint, to raise `max_stack_depth`, would send the user to a server that has no such problem. */
export function withStackHint(error: SqlError): SqlError {
  if (error.code !== STACK_DEPTH) return error;
  const hint = recurses(error)
    ? "A function calls itself, perhaps through a policy or trigger. Unless that never ends, a real server may run it, as it has more stack than Hedgerow's embedded Postgres."
    : "This is a limit of Hedgerow's embedded Postgres. A real server has more stack, and may run it.";
  return { ...error, hint };
}
