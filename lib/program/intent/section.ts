import { COMMANDS, type Command } from "../../core/types";
import type { Relation } from "../../schema/catalog/types";
import type { RuleCompiler } from "./compile";
import { type Locate, slice, type TextSpan } from "./errors";
import { expand, type RuleSubject, rowOf } from "./expand";
import { type ReadingContext, recordExpansion } from "./identity";
import { intentName, items, resolveColumn } from "./names";
import type { TableSection } from "./outline";
import { type Owner, ownerSql } from "./owner";
import { readFragment } from "./roles";
import { sqlOf } from "./sql";
import type { Condition, Protection, Rule, TableIntent } from "./types";

/** The rules that one table's section declares. They are complete only if no error was reported. */
export interface Declared extends Pick<TableIntent, "protections" | "visible"> {
  readonly rules: Partial<Record<Command, Rule>>;
}

/** `owner` is undefined without a `tenant`, and null if the `tenant` or `identity` has an error. */
export async function readSection(
  { table, keys }: TableSection,
  owner: Owner | null | undefined,
  reading: ReadingContext,
  compiler: RuleCompiler,
  locate: Locate,
): Promise<Declared> {
  const { session, environment, problems } = reading;

  async function readRule(span: TextSpan | null | undefined, isUpdate = false): Promise<Rule | null> {
    const fragment = readFragment(span ?? null, session.catalog, problems);
    if (fragment === null || table === null) return null;
    const expansion = expand(fragment, subjectOf(table, owner, reading), environment);
    const branches = recordExpansion(reading, expansion, fragment.span, isUpdate);
    const compiled =
      branches && (await compiler.anyOf(table, branches, expansion.pair !== null, fragment.span, problems));
    const text = fragment.tokens.map((token, index) => (index > 0 && token.spaced ? " " : "") + token.text).join("");
    return compiled && { ...compiled, text, source: "declared", location: locate(fragment.span) };
  }

  /** `COLUMNS keyword RULE`. The rule is undefined if the keyword is absent. */
  async function readColumns(span: TextSpan, keyword: string): Promise<{ columns: number[]; rule?: Condition | null }> {
    // The keyword comes after a name, so a column may share its spelling.
    const marks = span.text.matchAll(new RegExp(`"[^"]*"|(?<=[^\\s,]\\s+)${keyword}(?![\\p{L}\\p{N}_$])`, "giu"));
    const at = [...marks].find(([mark]) => !mark.startsWith('"'))?.index;
    const indexes = items(slice(span, 0, at)).map((name) => table && resolveColumn(name, table, problems));
    const columns = [...new Set(indexes.filter((index) => index !== null))];
    return at === undefined ? { columns } : { columns, rule: await readRule(slice(span, at + keyword.length)) };
  }

  const rules: Declared["rules"] = {};
  const fallback = await readRule(keys.all?.value);
  for (const command of COMMANDS) {
    const rule = keys[command] ? await readRule(keys[command].value, command === "update") : fallback;
    if (rule !== null) rules[command] = rule;
  }

  const protections: Protection[] = [];
  for (const kind of ["locked", "fixed"] as const) {
    const value = keys[kind]?.value;
    if (!value) continue;
    const { columns, rule = null } = await readColumns(value, "unless");
    protections.push({ kind, columns, unless: rule, location: locate(value) });
  }

  const value = keys.visible?.value;
  if (!value) return { rules, protections, visible: [] };
  const { columns, rule } = await readColumns(value, "to");
  if (rule === undefined) {
    problems.push({
      at: { start: value.end, end: value.end },
      message: "Say who may read these columns, as in `visible = id, name to public`.",
    });
  }
  return { rules, protections, visible: rule ? [{ columns, to: rule }] : [] };
}

function subjectOf(table: Relation, owner: Owner | null | undefined, { session }: ReadingContext): RuleSubject {
  const rows = [rowOf(table)] as const;
  if (owner === undefined) {
    const hint = table.columns.some(({ name }) => name === "owner")
      ? ' For the column of that name, write "owner".'
      : "";
    return { rows, owner: `\`owner\` needs a \`tenant\` in [${intentName(table)}], to say whose each row is.${hint}` };
  }
  // A faulty `tenant` has its own error, and the rest of the rule can still be checked.
  const ties = owner?.ties;
  return {
    rows,
    owner: (alias, taken) => (ties ? ownerSql(session, table, ties, alias, taken) : sqlOf("false", "atom")),
  };
}
