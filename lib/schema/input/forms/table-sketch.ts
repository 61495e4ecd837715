/**
 * Reads "Copy as SQL" from Supabase's dashboard, which only sketches the tables: names are never quoted, types may be
 * placeholders, and referenced objects may be missing. Each sketch becomes a bare table, followed by its defaults and
 * constraints as separate statements that may be reordered or fail.
 */
import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import { outermost } from "../blocks";
import type { Segment, SourceText } from "../source";
import { type SourceStatement, splitStatements } from "../statements";
import type { InputNotes } from "./notes";

const WARNING = /^-- WARNING: This schema is for context only/m;
const BLANK_TYPE = /^[ \t]+\S[^\r\n(]{0,80} (USER-DEFINED|ARRAY)(?=,?\r?$| (NOT NULL|DEFAULT|UNIQUE|CHECK)\b)/m;
const TABLE = /^CREATE TABLE ([^.\s"]+)\.([^\r\n("]+?) \(/;
const TYPES =
  `USER-DEFINED|ARRAY|double precision|(?:character|bit)(?: varying)?|time(?:stamp)? with(?:out)? time zone|uuid|text
  |(?:big|small)int|integer|boolean|numeric|real|date|interval|jsonb?|bytea|inet|cidr|macaddr8?|money|xml|name|oid|point|polygon
  |tsvector|tsquery|regclass|[a-z0-9]+range`.replace(/\n +/g, "");
const COLUMN = new RegExp(
  `^([^\\r\\n]{1,63}?) (${TYPES})((?: (?:GENERATED|NOT NULL|DEFAULT|UNIQUE|CHECK)\\b.*)?)$`,
  "s",
);
const KEY =
  /^CONSTRAINT (.{1,63}?) (PRIMARY KEY|UNIQUE|FOREIGN KEY) \(([^)]*)\)(?: REFERENCES ([^.]+)\.([^(]+)\(([^)]*)\))?$/;
const TYPE_NAME = String.raw`(?:\w+\.)?(?:\w+|"[^"]+")`;

type Table = { readonly schema: string; readonly name: string };

export interface Sketches {
  readonly source: SourceText;
  readonly tables: readonly Table[];
}

export function withSketchesAsSql(source: SourceText, notes: InputNotes): Sketches {
  if (!WARNING.test(source.text) && !BLANK_TYPE.test(source.text)) return { source, tables: [] };
  const guessed: string[] = [];
  const sketches = splitStatements(source).flatMap((statement) => sketchAsSql(statement, guessed) ?? []);
  if (sketches.length > 0) {
    notes.assumptions.add(
      '"Copy as SQL" lists only tables. It is taken that no view, function, trigger or cascading foreign key leads to them, beyond any that were given as well.',
    );
  }
  if (guessed.length > 0)
    notes.assumptions.add(`"Copy as SQL" leaves out some types, so these were guessed: ${guessed.join(", ")}.`);
  return {
    source: source.edited(sketches.flatMap(({ pieces }) => pieces)),
    tables: sketches.map(({ table }) => table),
  };
}

/** Null for a CREATE TABLE that is not in the dashboard's style, which runs unchanged. */
function sketchAsSql(statement: SourceStatement, allGuessed: string[]): { table: Table; pieces: Segment[] } | null {
  const [opening, schema = "", name = ""] = TABLE.exec(statement.text) ?? [];
  if (opening === undefined || !statement.text.endsWith(")")) return null;
  const table = { schema, name };
  const items = itemsOf(statement, statement.start + opening.length);
  const keyNames = items.map(({ text }) => KEY.exec(text)?.[1]);
  const columns: Segment[] = [];
  const additions: Segment[] = [];
  const guessed: string[] = [];
  for (const { text, start, end } of items) {
    const add = (sql: string): void => {
      additions.push({ start, end, text: `;\n`, leeway: "optional" }, { start, end, text: sql, leeway: "optional" });
    };
    const alter = (action: string): void => add(`alter table ${qualifiedName(table)} ${action}`);
    const key = KEY.exec(text);
    const [, column, written, rest = ""] = COLUMN.exec(text) ?? [];
    if (key) {
      // The dashboard prints a composite foreign key as one false single-column key per pair, so it is dropped.
      if (keyNames.indexOf(key[1]) === keyNames.lastIndexOf(key[1])) alter(keyAsSql(key));
    } else if (/^CONSTRAINT \S+ CHECK /.test(text)) alter(`add ${text}`);
    else if (column === undefined || written === undefined) return null;
    else {
      const { flags, initial, check } = clausesOf(rest);
      const type = /^[A-Z]/.test(written) ? guessType(column, written, initial, statement.source.text) : written;
      if (type !== written) guessed.push(`${name}.${column} as ${type}`);
      const quoted = quoteIdent(column.replace(/^"(.*)"$/, "$1"));
      columns.push({ start, end, text: `${columns.length > 0 ? "," : ""}\n${quoted} ${type} ${flags}` });
      const sequence = /^nextval\('(.*)'::regclass\)$/.exec(initial)?.[1];
      if (sequence) add(`create sequence if not exists ${sequence}`);
      if (initial) alter(`alter ${quoted} set default ${initial}`);
      if (check) alter(`add ${check}`);
    }
  }
  allGuessed.push(...guessed);
  const end = statement.start + statement.text.length;
  const head: Segment = {
    start: statement.start,
    end,
    text: `create table ${qualifiedName(table)} (`,
    leeway: "types",
  };
  return { table, pieces: [head, ...columns, { start: end - 1, end, text: ")" }, ...additions] };
}

/**
 * Splits a table into columns and constraints. The dashboard prints a NOT VALID check with an extra closing bracket.
 */
function itemsOf({ tokens, source }: SourceStatement, from: number): { text: string; start: number; end: number }[] {
  const items: { start: number; end: number }[] = [];
  let isNew = true;
  let depth = 0;
  for (const token of tokens.slice(0, -1).filter(({ start }) => start >= from)) {
    if (isSymbol(token, "(") || isSymbol(token, "[")) depth++;
    if (isSymbol(token, ")") || isSymbol(token, "]")) depth = Math.max(0, depth - 1);
    const isSeparator = depth === 0 && isSymbol(token, ",");
    if (!isSeparator) items.push({ start: isNew ? token.start : (items.pop()?.start ?? 0), end: token.end });
    isNew = isSeparator;
  }
  return items.map((item) => ({ ...item, text: source.text.slice(item.start, item.end) }));
}

function keyAsSql([, name = "", kind, columns = "", schema, table, targets = ""]: RegExpExecArray): string {
  const list = (names: string): string => names.split(", ").map(quoteIdent).join(", ");
  const target = schema && table ? ` references ${qualifiedName({ schema, name: table })} (${list(targets)})` : "";
  return `add constraint ${quoteIdent(name)} ${kind} (${list(columns)})${target}`;
}

function clausesOf(text: string): { flags: string; initial: string; check: string } {
  const tokens = outermost(tokenize(text));
  const starts = tokens.filter(
    (token, at) =>
      isWord(token, "generated", "default", "unique", "check", "not") && !isWord(tokens[at - 1], "by", "is"),
  );
  const clauses = starts.map(({ value, start }, at) => ({
    value,
    sql: text.slice(start, starts[at + 1]?.start).trim(),
  }));
  const named = (...words: string[]): string =>
    clauses.flatMap(({ value, sql }) => (words.includes(value) ? sql : [])).join(" ");
  const isValidated = !/\bNOT VALI/.test(text);
  return {
    flags: clauses.flatMap(({ sql }) => (/^(GENERATED|NOT NULL|UNIQUE)/.test(sql) ? sql : [])).join(" "),
    initial: named("default").replace(/^DEFAULT\s*/i, ""),
    check: isValidated ? named("check") : "",
  };
}

/** Guesses a placeholder type from the cast in the column's default, or else from comparisons elsewhere in the text. */
function guessType(column: string, blank: string, initial: string, text: string): string {
  const name = `\\b${column.replace(/\W/g, "\\$&")}"?`;
  const cast = new RegExp(`::(${TYPE_NAME}(?: varying)?)(?:\\[\\])?\\]?$`).exec(initial)?.[1];
  if (blank === "ARRAY")
    return `${cast ?? (new RegExp(`uid\\(\\)[^=]{0,9}= ANY \\((\\w+\\.)?"?${name}\\)`).test(text) ? "uuid" : "text")}[]`;
  return (
    cast ??
    new RegExp(`${name} (?:=|<>) (?:ANY \\(ARRAY\\[)?'[^']*'::(?!character)(${TYPE_NAME})`).exec(text)?.[1] ??
    "text"
  );
}
