/** Guesses at the arguments of a function whose body isn't known. Only a replay can show that one was right. */

import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import type { Relation } from "../../schema/catalog/types";
import type { EncodingContext } from "../encode/context";
import { columnOf, type SymbolicRow } from "../encode/rows";
import { familyOf } from "../encode/types";
import { constant, same } from "../encode/value";
import { inputParameters, type SymbolicStep } from "../routes/step";
import type { Cell } from "./types";

const NAMES_SORT_KEY = /sort|order|col|field/i;
const SORTS_BY_NAME = /order\s+by\s+(%(\d\$)?I|'\s*\|\|\s*quote_ident)/i;
/** An argument that closes the string literal around it, and so cuts off the WHERE clause. */
const INJECTION = "x' or true --";
const NAMES_TABLE = /^(table|tbl|tab|relation|tablename)$/;
const NAMES_SQL = /^(sql|query|statement|stmt|command|cmd|ddl)$/;

/** Prefers injection payloads for the arguments that a function builds SQL from. */
export function guessDynamicSqlArguments(
  context: EncodingContext,
  { entry, sent }: SymbolicStep,
  { table }: Cell,
): void {
  const source = entry.kind === "call" ? (entry.routine.source?.text ?? "") : "";
  if (entry.kind !== "call" || sent.kind !== "call" || !/\bexecute\b/i.test(source)) return;
  const unquoted = [...source.matchAll(/''%?'\s*\|\|\s*(\w+)/g)].map(([, name]) => name?.toLowerCase());
  const formatsUnquoted = /'(%%)?%s(%%)?'/.test(source);
  for (const [position, { name }] of inputParameters(entry.routine).entries()) {
    const arg = sent.args[position];
    if (!arg || !name || familyOf(context.catalog, arg.type) !== "text") continue;
    const isSortKey = SORTS_BY_NAME.test(source) && NAMES_SORT_KEY.test(name);
    const text = isSortKey
      ? table.columns[0]?.name
      : formatsUnquoted || unquoted.includes(name)
        ? INJECTION
        : undefined;
    if (text !== undefined)
      context.preferGlobally("filtered", () => same(context, arg, constant(context, arg.type, text)));
  }
}

/** The best guess is the row's own values, or else the table's name, or a whole statement on it. */
export function guessArguments(
  context: EncodingContext,
  { entry, sent }: SymbolicStep,
  cell: Cell,
  target: SymbolicRow,
): void {
  if (entry.kind !== "call" || sent.kind !== "call") return;
  const { terms } = context;
  const { table } = cell;
  const keys = table.uniqueKeys[0]?.columns ?? [];
  for (const [position, { name }] of inputParameters(entry.routine).entries()) {
    const arg = sent.args[position];
    if (!arg) continue;
    const words = (name ?? "")
      .toLowerCase()
      .split("_")
      .filter((word) => word.length > 1);
    const likeness = (index: number): number => {
      const own = columnOf(table, index).name.toLowerCase().split("_");
      return 2 * own.filter((word) => word !== "id" && words.includes(word)).length + (keys.includes(index) ? 1 : 0);
    };
    const alike = [...table.columns.keys()]
      .filter((index) => target.get(index).term.sort === arg.term.sort)
      .sort((a, b) => likeness(b) - likeness(a))[0];
    const isText = familyOf(context.catalog, arg.type) === "text";
    const runsAnything = isText && entry.effects.anything;
    const buildsSql = runsAnything || (isText && /\bexecute\b/i.test(entry.routine.source?.text ?? ""));
    const text =
      runsAnything && words.some((word) => NAMES_SQL.test(word))
        ? statementOn(context, cell)
        : (isText && words.some((word) => NAMES_TABLE.test(word))) || (buildsSql && sent.args.length === 1)
          ? table.name
          : null;
    if (text !== null) context.preferGlobally("tidy", () => same(context, arg, constant(context, arg.type, text)));
    if (alike !== undefined)
      context.preferGlobally("tidy", () => terms.and(terms.not(arg.isNull), same(context, arg, target.get(alike))));
  }
}

function statementOn(context: EncodingContext, { table, command }: Cell): string {
  if (command === "delete") return `delete from ${qualifiedName(table)}`;
  const column = command === "update" ? freeText(context, table) : undefined;
  return column
    ? `update ${qualifiedName(table)} set ${quoteIdent(column)} = 'changed'`
    : `select * from ${qualifiedName(table)}`;
}

function freeText({ catalog }: EncodingContext, table: Relation): string | undefined {
  const isKey = (index: number): boolean =>
    [...table.uniqueKeys, ...table.foreignKeys].some(({ columns }) => columns.includes(index));
  return table.columns.find(
    ({ type, generated }, index) => familyOf(catalog, type) === "text" && !generated && !isKey(index),
  )?.name;
}
