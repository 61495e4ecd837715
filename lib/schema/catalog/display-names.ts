import type { Relation } from "./types";

export type Named = Pick<Relation, "schema" | "name">;

/** A name for messages: unquoted, and without `public.`. */
export function nameOf({ schema, name }: Named): string {
  return schema === "public" ? name : `${schema}.${name}`;
}

export function callOf(routine: Named): string {
  return `${nameOf(routine)}()`;
}
