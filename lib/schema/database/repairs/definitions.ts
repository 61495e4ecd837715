/** Which object a statement defines or acts on, and which object an error says is missing. */

import { splitAt, topLevelPositions } from "../../../core/sql/nesting";
import { quoteIdent } from "../../../core/sql/quote";
import { isIdentifier, isSymbol, isWord, type Token } from "../../../core/sql/tokens";
import type { SqlError } from "../../connection";
import { statementsOfBody } from "../../input/blocks";
import { findWords, nameAt, type WrittenName } from "../../input/classify";
import type { Segment } from "../../input/source";
import { splitStatements } from "../../input/statements";
import { type LoadStep, planFile } from "../plan";

export interface SchemaObject {
  readonly kind: "relation" | "function" | "type" | "schema" | "role" | "policy" | "trigger" | "column";
  readonly name: WrittenName;
  /** The table of a policy, trigger or column. An error about a column may not give it. */
  readonly table?: WrittenName;
}

const KINDS = new Map<string | null, SchemaObject["kind"]>([
  ["table", "relation"],
  ["view", "relation"],
  ["materialized view", "relation"],
  ["sequence", "relation"],
  ["function", "function"],
  ["type", "type"],
  ["domain", "type"],
  ["schema", "schema"],
  ["role", "role"],
  ["policy", "policy"],
  ["trigger", "trigger"],
]);
const TABLE_CONSTRAINTS = ["constraint", "primary", "unique", "foreign", "check", "exclude", "like"];

/** An unqualified name is taken to be in `public`. */
export function nameKey({ schema, name }: WrittenName): string {
  return `${schema ?? "public"}.${name}`;
}

export function objectKey({ kind, name, table }: SchemaObject): string {
  return `${kind} ${nameKey(name)}${table ? ` on ${nameKey(table)}` : ""}`;
}

export function writtenSql({ schema, name }: WrittenName): string {
  return schema === null ? quoteIdent(name) : `${quoteIdent(schema)}.${quoteIdent(name)}`;
}

/** The object that a CREATE, ALTER or DROP names first. */
export function objectNamedBy({ head: { object, name, table } }: LoadStep): SchemaObject | null {
  const kind = KINDS.get(object);
  return kind && name ? { kind, name, ...(table && { table }) } : null;
}

/** The table whose definition, policies, triggers or indexes a statement changes. */
export function tableOf({ head }: LoadStep): WrittenName | null {
  return head.table ?? (head.object === "table" ? head.name : null);
}

/** The objects that exist after the statement and need not have existed before. */
export function createdBy(step: LoadStep): SchemaObject[] {
  const subject = objectNamedBy(step);
  if (!subject || step.head.verb === "drop") return [];
  if (step.head.verb === "create") return [subject];
  const { tokens } = step.statement;
  const last = tokens.at(-1);
  const column = (name: string): SchemaObject => ({
    kind: "column",
    name: { schema: null, name },
    table: subject.name,
  });
  if (isIdentifier(last) && isWord(tokens.at(-2), "schema") && isWord(tokens.at(-3), "set"))
    return [{ ...subject, name: { ...subject.name, schema: last.value } }];
  if (isIdentifier(last) && isWord(tokens.at(-2), "to") && findWords(tokens, "rename") >= 0)
    return [
      isWord(tokens.at(-3), "rename")
        ? { ...subject, name: { ...subject.name, name: last.value } }
        : column(last.value),
    ];
  return columnDefinitions(step).flatMap(([name]) => (name ? column(name.value) : []));
}

/** The new name that ALTER TABLE … RENAME COLUMN gives. */
export function renamedColumnTo(step: LoadStep): string | null {
  const isRename = step.head.verb === "alter" && isWord(step.statement.tokens[step.head.rest], "rename");
  return (isRename && createdBy(step).find(({ kind }) => kind === "column")?.name.name) || null;
}

/** The comma-separated items of CREATE TABLE, or the actions of ALTER TABLE. */
export function tableItems({ head, statement: { tokens } }: LoadStep): Token[][] {
  if (head.object !== "table" || head.verb === "drop") return [];
  const rest = tokens.slice(head.rest);
  if (head.verb === "alter") return commaSeparated(rest);
  return isSymbol(rest[0], "(") ? commaSeparated(rest.slice(1, (topLevelPositions(rest)[1] ?? rest.length) - 1)) : [];
}

/** The columns that CREATE TABLE or ADD COLUMN defines, each from its name on. */
export function columnDefinitions(step: LoadStep): Token[][] {
  return tableItems(step).flatMap((item) => {
    if (step.head.verb === "alter" && !isWord(item[0], "add")) return [];
    let at = step.head.verb === "create" ? 0 : isWord(item[1], "column") ? 2 : 1;
    if (isWord(item[at], "if") && isWord(item[at + 1], "not")) at += 3;
    return isIdentifier(item[at]) && !isWord(item[at], ...TABLE_CONSTRAINTS) ? [item.slice(at)] : [];
  });
}

export function commaSeparated(tokens: readonly Token[]): Token[][] {
  return splitAt(
    tokens,
    topLevelPositions(tokens).filter((at) => isSymbol(tokens[at], ",")),
  );
}

/** The tables that a statement's foreign keys refer to. */
export function tablesReferencedBy({ statement: { tokens } }: LoadStep): WrittenName[] {
  return tokens.flatMap((token, at) => (isWord(token, "references") && nameAt(tokens, at + 1)?.name) || []);
}

/** A run of the statement's tokens, as written. */
export function writtenText({ statement: { source } }: LoadStep, tokens: readonly Token[]): string {
  return source.text.slice(tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0);
}

/** The same for statements that differ only in layout, comments and `public.`. */
export function wordingOf({ statement: { tokens } }: LoadStep): string {
  const isPublic = (at: number): boolean => tokens[at]?.value === "public" && isSymbol(tokens[at + 1], ".");
  return JSON.stringify(tokens.filter((_, at) => !isPublic(at) && !isPublic(at - 1)).map(({ value }) => value));
}

/** A step that runs other SQL, and is located at the given step. */
export function stepWithText(step: LoadStep, text: string): LoadStep | undefined {
  const { start } = step.statement;
  return derivedStep(step, { start, end: start + step.statement.text.length, text });
}

/** The statement, or for a DO block the DDL and inserts that its body spells out, whatever conditions surround them. */
export function plainSteps(step: LoadStep): LoadStep[] {
  if (step.head.verb !== "do") return [step];
  const { tokens, source } = step.statement;
  const body = tokens.find((token) => token.kind === "string" && /\bbegin\b/i.test(token.value));
  if (!body) return [];
  const offset = source.text.indexOf(body.value, body.start);
  const isVerbatim = offset > 0 && offset < body.end;
  const inner = statementsOfBody(body.value) ?? [];
  return inner.flatMap((statement) => {
    const [first, last] = [statement[0], statement.at(-1)];
    if (!first || !last || !isWord(first, "create", "alter", "drop", "grant", "revoke", "insert")) return [];
    // The tokens of a constant EXECUTE have their offsets in its own string, and so don't match the body's text.
    const isInPlace = statement.every(
      ({ kind, value, start, end }) => kind !== "word" || body.value.slice(start, end).toLowerCase() === value,
    );
    if (isVerbatim && isInPlace)
      return derivedStep(step, { start: offset + first.start, end: offset + last.end }) ?? [];
    return (
      stepWithText(
        step,
        statement
          .map(tokenSql)
          .join(" ")
          .replace(/([:<>=!|&~#@-]) (?=[:<>=|&~*])/g, "$1"),
      ) ?? []
    );
  });
}

function tokenSql({ kind, value }: Token): string {
  if (kind === "string") return `'${value.replaceAll("'", "''")}'`;
  return kind === "name" ? quoteIdent(value) : value;
}

/** It keeps the step's key, so that it is abandoned along with that step if it hangs or crashes. */
function derivedStep({ key, statement }: LoadStep, segment: Segment): LoadStep | undefined {
  const [step] = planFile(splitStatements(statement.source.rewritten([segment])), 0);
  return step && { ...step, key };
}

export function missingObjectIn({ message }: SqlError): SchemaObject | null {
  const named = (text: string): WrittenName => {
    const [, schema, name = text] = /^([^.]+)\.(.+)$/s.exec(text) ?? [];
    return { schema: schema ?? null, name };
  };
  const [, kind, name] = /^(relation|type|schema|role) "(.*?)(?:\[\])?" does not exist$/s.exec(message) ?? [];
  if (name) return { kind: kind as SchemaObject["kind"], name: named(name) };
  const [, routine] = /^(?:function|procedure) (.+?)\(.*\) does not exist$/s.exec(message) ?? [];
  if (routine) return { kind: "function", name: named(routine.replaceAll('"', "")) };
  const [, bareType] = /^type ([\w.]+)(?:\[\])? does not exist$/.exec(message) ?? [];
  if (bareType) return { kind: "type", name: named(bareType) };
  const [, policy, table] = /^policy "(.*)" for table "(.*)" does not exist$/s.exec(message) ?? [];
  if (policy && table) return { kind: "policy", name: { schema: null, name: policy }, table: named(table) };
  const [, quoted, qualified] =
    /^column (?:"(.*?)"(?: [^"]*(?:".*")?)?|[^. ]+\.(.*)) does not exist$/s.exec(message) ?? [];
  const column = quoted ?? qualified;
  return column ? { kind: "column", name: { schema: null, name: column } } : null;
}
