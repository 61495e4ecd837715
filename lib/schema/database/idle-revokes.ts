/** Finds the column REVOKEs that a table-level grant overrides. */
import { isIdentifier, isSymbol, isWord } from "../../core/sql/tokens";
import type { Command } from "../../core/types";
import { findRelation, relationOf } from "../catalog/lookup";
import { hasAny } from "../catalog/privileges";
import type { Catalog, IdleRevoke } from "../catalog/types";
import { nameAt } from "../input/classify";
import type { SourceStatement } from "../input/statements";
import type { AppliedStep } from "./applied-step";

const COLUMN_COMMANDS = ["select", "insert", "update"] as const;

export function idleRevokesIn(applied: readonly AppliedStep[], catalog: Catalog): IdleRevoke[] {
  let revokes: IdleRevoke[] = [];
  for (const { step, error } of applied) {
    const { verb } = step.head;
    if (error || (verb !== "revoke" && verb !== "grant")) continue;
    const named = columnPrivilegesIn(step.statement, catalog);
    const isSame = (a: IdleRevoke, b: IdleRevoke): boolean =>
      a.table === b.table && a.column === b.column && a.command === b.command && a.role === b.role;
    revokes = [...revokes.filter((old) => !named.some((one) => isSame(old, one))), ...(verb === "revoke" ? named : [])];
  }
  return revokes.filter(({ table, command, role }) =>
    hasAny(catalog, role, relationOf(catalog, table).grants[command]),
  );
}

/** Each column, command and role of `GRANT|REVOKE select (a, b), update (c) ON t TO|FROM r`. */
function columnPrivilegesIn({ tokens, location }: SourceStatement, catalog: Catalog): IdleRevoke[] {
  const on = tokens.findIndex((token) => isWord(token, "on"));
  const name = nameAt(tokens, isWord(tokens[on + 1], "table") ? on + 2 : on + 1)?.name;
  const table = name && findRelation(catalog, name.schema ?? "public", name.name);
  if (!table) return [];
  const grantees = tokens.slice(tokens.findLastIndex((token) => isWord(token, "from", "to")) + 1);
  const roles = grantees
    .filter(isIdentifier)
    .map(({ value }) => value)
    .filter((role) => catalog.roles.has(role));
  const found: IdleRevoke[] = [];
  let [commands, isInList]: [readonly Command[], boolean] = [[], false];
  for (const token of tokens.slice(1, on)) {
    if (isSymbol(token, "(") || isSymbol(token, ")")) isInList = isSymbol(token, "(");
    else if (isInList) {
      const column = table.columns.findIndex((each) => each.name === token.value);
      for (const command of column < 0 ? [] : commands)
        found.push(...roles.map((role) => ({ table: table.oid, column, command, role, location })));
    } else if (!isWord(token, "privileges"))
      commands = COLUMN_COMMANDS.filter((command) => isWord(token, command, "all"));
  }
  return found;
}
