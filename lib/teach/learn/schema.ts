import type { CheckRequest } from "../../core/types";
import type { Lesson } from "./types";

/** The platform is fixed, so that no edit can change who the callers are. */
export function lessonRequest({ schema, intent }: Pick<Lesson, "schema" | "intent">): CheckRequest {
  return { files: [{ name: "schema.sql", text: schema }], intent, platform: "supabase" };
}

/** The schema with the answer's changes made. */
export function mendedSchema({ id, schema, answer }: Lesson): string {
  return answer.changes.reduce((text, { from, to }) => {
    if (from === undefined) return `${text}\n${to}\n`;
    if (text.split(from).length !== 2) throw new Error(`The schema of ${id} should have this exactly once: ${from}`);
    return text.replace(from, () => to);
  }, schema);
}
