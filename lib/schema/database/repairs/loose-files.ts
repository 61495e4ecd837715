/**
 * SQL beside the migrations may have been run by hand, or be a stale copy of them. Only what it adds is applied, so it
 * can give attacks and never hides one.
 */

import { isWord } from "../../../core/sql/tokens";
import { mentionedNames } from "../../input/blocks";
import { findWords, hasWords, type WrittenName } from "../../input/classify";
import type { LoadStep } from "../plan";
import {
  createdBy,
  nameKey,
  objectKey,
  objectNamedBy,
  plainSteps,
  stepWithText,
  tableOf,
  writtenSql,
  writtenText,
} from "./definitions";
import { isPlatformSchema } from "./guesses";

/** The statements of the loose files that add to what the migrations define, in order. */
export function looseAdditions(
  looseFiles: readonly (readonly LoadStep[])[],
  migrations: readonly LoadStep[],
): LoadStep[] {
  if (looseFiles.length === 0) return [];
  const defined = new Set(migrations.flatMap(plainSteps).flatMap(keysDefinedBy));
  const own = new Set<string>();
  const isOwn = (name: WrittenName | null): boolean => name !== null && own.has(nameKey(name));
  return looseFiles.flatMap((file) =>
    file.flatMap(plainSteps).flatMap((step): LoadStep | LoadStep[] => {
      const { verb, object, name } = step.head;
      const { tokens } = step.statement;
      const subject = objectNamedBy(step);
      if (step.action.kind !== "run" || keysDefinedBy(step).some((key) => defined.has(key))) return [];
      if (verb === "insert") return name && nameKey(name) === "storage.buckets" ? addingOnlyNewRows(step) : [];
      if (verb === "grant" || verb === "revoke") return mentionedNames(tokens).some(isOwn) ? step : [];
      if (verb === "alter") return isOwn(name) && !hasWords(tokens, "disable", "row") ? step : [];
      if (verb !== "create") return [];
      if (object === "policy") return isOwn(tableOf(step)) || !hasWords(tokens, "as", "restrictive") ? step : [];
      if (object === "trigger" || object === "index") return isOwn(tableOf(step)) ? step : [];
      if (!subject || subject.kind === "role" || isPlatformSchema(subject.name.schema)) return [];
      own.add(nameKey(subject.name));
      // A loop that turns row-level security on is not run, and that must not make a finding.
      const isLooped =
        object === "table" &&
        file.some(({ head, statement }) => head.verb === "do" && /\benable\s+row\b/i.test(statement.text));
      const enabling =
        isLooped && stepWithText(step, `alter table ${writtenSql(subject.name)} enable row level security`);
      return enabling ? [step, enabling] : step;
    }),
  );
}

/** The objects whose existence or setting the statement decides. Changing a table doesn't define that table. */
function keysDefinedBy(step: LoadStep): string[] {
  const subject = objectNamedBy(step);
  if (!subject) return [];
  const { verb, object } = step.head;
  if (object === "table" && isWord(step.statement.tokens.at(-1), "security")) return [`rls ${objectKey(subject)}`];
  const isRenamed = hasWords(step.statement.tokens, "rename", "to");
  const definesSubject = verb !== "alter" || isRenamed || object === "policy";
  return [...(definesSubject ? [subject] : []), ...createdBy(step)].map(objectKey);
}

/** ON CONFLICT DO UPDATE could make a public bucket private. */
function addingOnlyNewRows(step: LoadStep): LoadStep[] {
  const { tokens } = step.statement;
  const conflict = findWords(tokens, "on", "conflict");
  const insert = writtenText(step, conflict < 0 ? tokens : tokens.slice(0, conflict));
  return [stepWithText(step, `${insert} on conflict do nothing`) ?? []].flat();
}
