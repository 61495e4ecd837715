/** Values as JavaScript source. */

import type { WitnessColumn, WitnessValue } from "../../core/types";
import { inertJson } from "../escape";

/** Source text, as opposed to a string that needs quotes. */
export class JsSource {
  constructor(readonly text: string) {}
}

/** `me` is the attacker's id in the witness. It is written as `user.id`, because a real session has a different id. */
export function js(value: unknown, me: string | null = null): string {
  if (value instanceof JsSource) return value.text;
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

/** The value for a request body. Postgres casts a string to any type, but JSON must be sent as JSON. */
export function sent({ kind, text }: WitnessValue): unknown {
  if (kind === "null") return null;
  if (kind === "boolean") return text === "true";
  if (kind === "number") return String(Number(text)) === text ? Number(text) : text;
  // The column's type is unknown here, so `{}` stays a string: it could be an empty array.
  return /^(\{\s*"|\[)/.test(text) ? parsedJson(text) : text;
}

export function body(values: readonly WitnessColumn[]): Record<string, unknown> {
  return Object.fromEntries(values.map((value) => [value.column, sent(value)]));
}
