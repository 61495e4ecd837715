import type { Analysis } from "./types";

export function memoized<T>({ memo }: Analysis, key: string, make: () => T): T {
  if (!memo.has(key)) memo.set(key, make());
  return memo.get(key) as T;
}
