/** Values as JavaScript source. */

import type { WitnessColumn, WitnessValue } from "../../core/types";
import { inertJson } from "../escape";

/** Source text, as opposed to a string that needs quotes. */
export class Source {
  constructor(readonly text: string) {}
}

/** `me` is the attacker's id, which a real session chooses for itself. */
export function js(value: unknown, me: string | null = null): string {
  if (value instanceof Source) return value.text;
  if (me !== null && value === me) return "user.id";
  if (me !== null && typeof value === "string" && value.includes(me)) {
    const parts = value.split(me).flatMap((part) => ["user.id", ...(part === "" ? [] : [js(part)])]);
    return parts.slice(1).join(" + ");
  }
  if (Array.isArray(value)) return `[${value.map((item) => js(item, me)).join(", ")}]`;
  if (typeof value !== "object" || value === null) return inertJson(value);
  const entries = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `${keyOf(key)}: ${js(item, me)}`);
  return entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}";
}

function keyOf(key: string): string {
  if (key === "__proto__") return `[${js(key)}]`;
  return /^[a-z_]\w*$/i.test(key) ? key : js(key);
}

export function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The value as a request's body has it. Postgres reads a string as any type but JSON, which must be sent as itself. */
export function sent({ kind, text }: WitnessValue): unknown {
  if (kind === "null") return null;
  if (kind === "boolean") return text === "true";
  if (kind === "number") return String(Number(text)) === text ? Number(text) : text;
  // The column's type is not known here, so `{}` may as well be an empty array.
  return /^(\{\s*"|\[)/.test(text) ? parsedJson(text) : text;
}

export function body(values: readonly WitnessColumn[]): Record<string, unknown> {
  return Object.fromEntries(values.map((value) => [value.column, sent(value)]));
}
