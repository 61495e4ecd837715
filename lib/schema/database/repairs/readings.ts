/** Other readings of statements that Postgres rejects as written, but whose meaning is plain. */

import { topLevelPositions } from "../../../core/sql/nesting";
import { quoteIdent } from "../../../core/sql/quote";
import { isWord, type Token } from "../../../core/sql/tokens";
import type { SqlError } from "../../connection";
import { callsIn } from "../../input/blocks";
import { findWords, hasWords } from "../../input/classify";
import type { LoadStep } from "../plan";
import { declaredType } from "./column-uses";
import { columnDefinitions, tableItems, writtenSql, writtenText } from "./definitions";

/** The text with `%` for each `%%`, as Python's drivers send it. Null unless every `%` outside comments is doubled. */
export function withSinglePercents({ statement: { text } }: LoadStep): string | null {
  const isDoubled = text.includes("%%") && !text.replace(/--.*|%%/g, "").includes("%");
  return isDoubled ? text.replaceAll("%%", "%") : null;
}

/** Postgres has no IF NOT EXISTS for a policy, trigger, type or constraint, and no OR REPLACE for a policy. */
export function withoutInvalidGuard(step: LoadStep): string | null {
  const { head, statement } = step;
  const { tokens } = statement;
  const without = (at: number, count: number): string =>
    `${writtenText(step, tokens.slice(0, at))} ${writtenText(step, tokens.slice(at + count))}`;
  if (head.verb === "create" && head.guarded && ["policy", "trigger", "type"].includes(head.object ?? "")) {
    const guard = findWords(tokens.slice(0, head.rest), "if", "not", "exists");
    return guard >= 0 ? without(guard, 3) : head.object === "policy" ? without(1, 2) : null;
  }
  const constraint = head.object === "table" ? findWords(tokens, "add", "constraint", "if", "not", "exists") : -1;
  return constraint >= 0 ? without(constraint + 2, 3) : null;
}

/** An ALTER TABLE that only adds columns, with IF NOT EXISTS for each. */
export function addingOnlyNewColumns(step: LoadStep): string | null {
  const definitions = columnDefinitions(step);
  if (step.head.verb !== "alter" || !step.head.name || definitions.length !== tableItems(step).length) return null;
  const actions = definitions.map((definition) => `add column if not exists ${writtenText(step, definition)}`);
  return `alter table ${writtenSql(step.head.name)} ${actions.join(", ")}`;
}

/** CREATE TABLE without the defaults and constraints that call a function. A column keeps its name and type. */
export function withoutCallsTo(step: LoadStep, routine: string): string | null {
  const { verb, name } = step.head;
  const items = tableItems(step);
  const calls = (item: readonly Token[]): boolean => callsIn(item).some((call) => call.name === routine);
  if (verb !== "create" || !name || !items.some(calls)) return null;
  const columns = new Set(columnDefinitions(step).map(([first]) => first));
  const kept = items.flatMap((item) => {
    if (!calls(item)) return writtenText(step, item);
    const key = hasWords(item, "primary", "key") ? " primary key" : "";
    return columns.has(item[0]) ? `${writtenText(step, item.slice(0, 1))} ${declaredType(step, item)}${key}` : [];
  });
  const end = step.statement.tokens.indexOf(items.at(-1)?.at(-1) as Token);
  return `create table ${writtenSql(name)} (${kept.join(", ")}${writtenText(step, step.statement.tokens.slice(end + 1))}`;
}

/** SQL that takes a policy or trigger away again. */
export function dropSql({ head: { object, name, table } }: LoadStep): string | null {
  const isOnTable = (object === "policy" || object === "trigger") && name && table;
  return isOnTable ? `drop ${object} ${quoteIdent(name.name)} on ${writtenSql(table)}` : null;
}

export function dropIfExistsSql(step: LoadStep): string | undefined {
  return dropSql(step)?.replace(/^drop \w+/, "$& if exists");
}

/** For a function whose result or parameters can't be replaced: the DROP that Postgres asks for, and then the statement. */
export function recreationSql({ statement }: LoadStep, { hint }: SqlError): string | null {
  const drop = /^Use (DROP FUNCTION .*) first\.$/s.exec(hint ?? "")?.[1];
  return drop ? `${drop}; ${statement.text}` : null;
}

/** SQL that takes away the one constraint which ALTER TABLE adds. */
export function dropConstraintSql(step: LoadStep): string | null {
  const [action = [], ...others] = step.head.verb === "alter" ? tableItems(step) : [];
  const name = findWords(action, "add", "constraint") === 0 && others.length === 0 ? action[2] : undefined;
  if (!name || !step.head.name) return null;
  return `alter table ${writtenSql(step.head.name)} drop constraint if exists ${quoteIdent(name.value)}`;
}

/** SQL with the effect that a statement would have if it ran last, whether or not its object exists by then. */
export function rerunSql(step: LoadStep): string | null {
  const { verb, object, guarded } = step.head;
  const { text } = step.statement;
  const drop = dropIfExistsSql(step);
  if (drop && verb !== "alter") return verb === "drop" ? drop : `${drop}; ${withoutInvalidGuard(step) ?? text}`;
  if (verb === "drop") return null;
  return verb === "create" && !guarded && object !== "table" ? replacementSql(step) : text;
}

/** For a statement that failed because its object exists: SQL that gives the object this second definition. */
export function replacementSql(step: LoadStep): string | null {
  const { verb, object, name } = step.head;
  const { tokens, text } = step.statement;
  const drop = dropIfExistsSql(step);
  if (verb === "create" && drop) return `${drop}; ${withoutInvalidGuard(step) ?? text}`;
  if (verb === "create" && (object === "function" || object === "view"))
    return `create or replace ${writtenText(step, tokens.slice(1))}`;
  if (object !== "table" || !name) return null;
  const alter = `alter table ${writtenSql(name)}`;
  const items = tableItems(step);
  const dropConstraint = dropConstraintSql(step);
  if (dropConstraint) return `${dropConstraint}; ${text}`;
  const definitions = columnDefinitions(step);
  if (definitions.length === 0 || (verb === "alter" && definitions.length < items.length)) return null;
  const key = items.find((item) => hasWords(item, "primary", "key")) ?? [];
  return definitions
    .flatMap((definition) => redefinition(step, definition, key).map((action) => `${alter} ${action}`))
    .join(";\n");
}

/** The parts of a second definition that can widen access. A further constraint could only narrow it. */
function redefinition(step: LoadStep, definition: readonly Token[], primaryKey: readonly Token[]): string[] {
  const name = definition[0]?.value ?? "";
  const column = quoteIdent(name);
  const starts = topLevelPositions(definition).filter(
    (at) =>
      at > 1 &&
      isWord(definition[at], "not", "default", "primary", "unique", "references", "check", "constraint", "generated") &&
      !isWord(definition[at - 1], "by", "set"),
  );
  const clause = (word: string): string | undefined => {
    const index = starts.findIndex((at) => isWord(definition[at], word));
    return index < 0 ? undefined : writtenText(step, definition.slice(starts[index], starts[index + 1]));
  };
  const [initial, references] = [clause("default"), clause("references")];
  const isNotNull =
    hasWords(definition, "not", "null") ||
    hasWords(definition, "identity") ||
    primaryKey.some(({ value }) => value === name);
  return [
    `add column if not exists ${column} ${declaredType(step, definition)}`,
    ...(initial ? [`alter ${column} set ${initial}`] : []),
    ...(isNotNull ? [] : [`alter ${column} drop not null`]),
    ...(references && /\bon\s/i.test(references) ? [`add foreign key (${column}) ${references}`] : []),
  ];
}
