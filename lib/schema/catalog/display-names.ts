import type { Relation } from "./types";

export type Named = Pick<Relation, "schema" | "name">;

/** As its author would say it: unquoted, and with no `public.`. */
export function nameOf({ schema, name }: Named): string {
  return schema === "public" ? name : `${schema}.${name}`;
}

export function callOf(routine: Named): string {
  return `${nameOf(routine)}()`;
}
