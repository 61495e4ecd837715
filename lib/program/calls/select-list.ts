/** Parses PostgREST's `select` parameter, as far as it says which columns and tables are read. */

import type { Embed, SelectList } from "./types";

const MAX_NESTING = 20;
const AGGREGATE = /^(count|sum|avg|min|max)$/;

export const ALL_COLUMNS: SelectList = { hasStar: true, columns: [], embeds: [] };
/** For a list that is computed at run time. It claims no column, so no refusal can rest on it. */
export const SOME_COLUMNS: SelectList = { hasStar: false, columns: [], embeds: [] };

export function parseSelectList(text: string, depth = 0): SelectList {
  // supabase-js removes the whitespace outside quotes.
  const items = splitAtCommas(text.replace(/("[^"]*")|\s+/g, "$1"));
  const [columns, embeds]: [string[], Embed[]] = [[], []];
  for (const item of items.filter((one) => one !== "*")) {
    const [, head = item, inner] = /^([^(]*)\((.*)\)(?:::\w+)?$/s.exec(item) ?? [];
    // Drop the spread's dots and the alias.
    const [target = "", ...hints] = head.replace(/^(\.\.\.)?([^:]+:(?!:))?/, "").split("!");
    const name = columnIn(target);
    const isAggregate = !inner && AGGREGATE.test(target.split(".").at(-1) ?? "");
    if (inner !== undefined && !isAggregate && depth < MAX_NESTING)
      embeds.push({
        ...parseSelectList(inner, depth + 1),
        name,
        hint: hints.find((hint) => hint !== "inner" && hint !== "left") ?? null,
        isInner: hints.includes("inner"),
      });
    else if (!isAggregate || target.includes(".")) columns.push(name);
  }
  return { hasStar: items.includes("*"), columns, embeds };
}

/** The column that `name`, `name::type`, `name->key` or `name.sum` reads. */
export function columnIn(expression: string): string {
  return /^"([^"]*)"/.exec(expression)?.[1] ?? expression.split(/->|::|\./)[0] ?? "";
}

function splitAtCommas(list: string): string[] {
  const items = [""];
  let depth = 0;
  for (const [piece] of list.matchAll(/"[^"]*"|./gs)) {
    depth += piece === "(" ? 1 : piece === ")" ? -1 : 0;
    if (piece === "," && depth === 0) items.push("");
    else items[items.length - 1] += piece;
  }
  return items.filter((item) => item !== "");
}
