import type { Catalog, Oid } from "../../schema/catalog/types";
import { type IntentError, shown, slice, type TextSpan } from "./errors";
import type { IniEntry } from "./ini";
import { items, lookUp, readPath, resolveTable, unknownObject, unknownTable } from "./names";
import type { IntentSections } from "./outline";
import type { Intent } from "./types";

export function readTrusted(
  keys: IntentSections["trusted"],
  catalog: Catalog,
  problems: IntentError[],
): Intent["trusted"] {
  const each = (entry: IniEntry | undefined, resolve: (span: TextSpan) => readonly { oid: Oid }[]): Set<Oid> =>
    new Set((entry?.value?.text ? items(entry.value) : []).flatMap(resolve).map(({ oid }) => oid));

  const functions = each(keys.functions, (span) => {
    const open = /\([^"]*\)$/.exec(span.text);
    if (open && !/^\(\s*\)$/.test(open[0])) {
      problems.push({
        at: span,
        message: "Give a function's name without its arguments. That trusts all its overloads.",
      });
      return [];
    }
    const path = readPath(slice(span, 0, open?.index), problems);
    if (path === null) return [];
    const known = [...catalog.routines.values()].filter(({ schema }) => schema !== "pg_catalog");
    const found = lookUp(path, known);
    if (found.length === 0) problems.push(unknownObject("function", path, known));
    return found;
  });

  const views = each(keys.views, (span) => {
    const path = readPath(span, problems);
    if (path === null) return [];
    const known = [...catalog.relations.values()].filter(({ kind }) => kind === "view" || kind === "materialized");
    const found = lookUp(path, known);
    if (found.length > 0) return found;
    const isTable = lookUp(path, catalog.relations.values()).length > 0;
    problems.push(
      isTable
        ? { at: span, message: `${shown(span.text)} is a table, not a view.` }
        : unknownTable(path, known, "view"),
    );
    return [];
  });

  const writes = each(keys.writes, (span) => [resolveTable(span, catalog, problems)].filter((table) => table !== null));
  return { functions, views, writes };
}
