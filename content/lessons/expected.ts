/** Short ways to write what Postgres answers. */
import type { Expected } from "../../lib/teach/learn/types";

export function rows(...lines: string[]): Expected {
  return { kind: "rows", rows: lines };
}

export function status(tag: string): Expected {
  return { kind: "status", status: tag };
}

export function error(code: string, saying: string): Expected {
  return { kind: "error", code, saying };
}

export const NO_ROWS = rows();
export const DENIED = error("42501", "permission denied");
export const ROW_REFUSED = error("42501", "new row violates row-level security policy");
