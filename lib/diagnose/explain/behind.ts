/** The tables that a piece of SQL reads, found by name, through views and functions too. It may find too many. */

import { isIdentifier, isSymbol, isWord, tokenize } from "../../core/sql/tokens";
import { rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Relation, Routine } from "../../schema/catalog/types";
import { cached } from "./context";

export interface TableBehind {
  readonly table: Relation;
  readonly actor: string;
  /** The outermost function on the way to it. */
  readonly routine: Routine | null;
}

const namesOf = cached((catalog: Catalog) => {
  const byName = <Item extends { name: string }>(items: Iterable<Item>): Map<string, Item[]> => {
    const groups = new Map<string, Item[]>();
    for (const item of items) groups.set(item.name, [...(groups.get(item.name) ?? []), item]);
    return groups;
  };
  return {
    relations: byName(catalog.relations.values()),
    routines: byName([...catalog.routines.values()].filter(({ source }) => source !== null)),
  };
});

/** The tables behind some SQL to which RLS applies, for the role that reads each. */
export function guardedTablesBehind(catalog: Catalog, sql: string, actor: string): TableBehind[] {
  const { relations, routines } = namesOf(catalog);
  const seen = new Set<Relation | Routine>();
  const isNew = (item: Relation | Routine): boolean => !seen.has(item) && Boolean(seen.add(item));

  function scan(text: string, role: string, outermost: Routine | null): TableBehind[] {
    const tokens = tokenize(text);
    return tokens.flatMap((token, index): TableBehind[] => {
      if (!isIdentifier(token) || isSymbol(tokens[index + 1], ".")) return [];
      if (isSymbol(tokens[index + 1], "("))
        return (routines.get(token.value) ?? []).filter(isNew).flatMap((routine) => {
          const body = routine.source?.tree ? routine.source.definition : (routine.source?.text ?? "");
          return scan(body, routine.securityDefiner ? routine.owner : role, outermost ?? routine);
        });
      const schema = isSymbol(tokens[index - 1], ".") ? tokens[index - 2]?.value : undefined;
      const before = tokens[index - (schema === undefined ? 1 : 3)];
      if (!isWord(before, "from", "join", "only") && !isSymbol(before, ",") && !isSymbol(before, "(")) return [];
      const named = (relations.get(token.value) ?? []).filter((relation) =>
        schema === undefined ? relation.origin === "app" : relation.schema === schema,
      );
      return named.filter(isNew).flatMap((table) => {
        if (table.kind === "view" && table.view)
          return scan(table.view.sql, table.view.securityInvoker ? role : table.owner, outermost);
        return rlsApplies(catalog, role, table) ? [{ table, actor: role, routine: outermost }] : [];
      });
    });
  }
  return scan(sql, actor, null);
}
