/** Ends a `switch` over a union, so that a new kind breaks the build until it is handled. */
export function unreachable(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}

/** For lookups that the code's own invariants guarantee. */
export function must<T>(value: T | null | undefined, what = "a value"): T {
  if (value === null || value === undefined) throw new Error(`Internal error: expected ${what}`);
  return value;
}
