/** Remedies for a definer function whose guard is there, and doesn't work. */

import { splitAt, topLevelPositions } from "../../../core/sql/nesting";
import type { Token } from "../../../core/sql/tokens";
import { isIdentifier, isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import { must } from "../../../core/unreachable";
import { code } from "../../../core/words";
import { definersRunBy } from "../../../diagnose/findings/slips";
import { callOf } from "../../../schema/catalog/display-names";
import { signatureOf } from "../../../schema/catalog/keys";
import { routineOf } from "../../../schema/catalog/lookup";
import type { Routine } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { TYPE } from "../../../verify/encode/types";
import type { EntryPoint } from "../../../verify/routes/entry-points";
import type { Edit, Patch, Remedy } from "../remedy";
import { isForCaller } from "./columns";
import { statementOn } from "./grants";

const IDENTITY = /^(uid|jwt|email|role)$/;

/** The conditions of a body's IF and ELSIF statements, each with the first token of its branch. */
function conditionsIn({ source, language }: Routine): { condition: Token[]; first: Token | undefined }[] {
  const tokens = language === "plpgsql" ? tokenize(source?.text ?? "") : [];
  return tokens.flatMap((token, at) => {
    if (!isWord(token, "if", "elsif", "elseif") || isWord(tokens[at - 1], "end")) return [];
    const rest = tokens.slice(at + 1);
    const end = topLevelPositions(rest).find((index) => isWord(rest[index], "then") || isSymbol(rest[index], ";"));
    return end && isWord(rest[end], "then") ? [{ condition: rest.slice(0, end), first: rest[end + 1] }] : [];
  });
}

/** Inside a definer function, `current_user` is the owner, so a test of it never sees a caller. */
export function* seeTheCaller(analysis: Analysis, step: EntryPoint): Generator<Remedy> {
  const { catalog, platform } = analysis.schema;
  for (const routine of definersRunBy(analysis, step)) {
    const tests = conditionsIn(routine)
      .flatMap(({ condition }) => condition)
      .filter((token) => isWord(token, "current_user", "current_role"));
    if (tests.length === 0) continue;
    const name = callOf(routine);
    // With its caller's rights the guard still lets the app's definer functions through, but it may see fewer rows.
    if (routine.returnType === TYPE.trigger && !usesTables(routine))
      yield {
        title: `Run ${name} with its caller's rights, so that current_user is the caller`,
        ...asTheGuardSays(step, name),
        edits: [statementOn(analysis, routine, `alter function ${signatureOf(catalog, routine)} security invoker;`)],
      };
    if (platform === "supabase")
      yield {
        title: `Test the caller's role in ${name}, and not current_user`,
        ...asTheGuardSays(step, name),
        edits: tests.map(({ start, end }) => ({
          kind: "splice",
          routine,
          start,
          end,
          text: "coalesce(auth.role(), current_user::text)",
        })),
      };
  }
}

function usesTables({ source }: Routine): boolean {
  const tokens = tokenize(source?.text ?? "");
  return tokens.some((token, at) => isWord(token, "from", "insert", "perform") && !isWord(tokens[at - 1], "distinct"));
}

/** A guard that starts to work refuses whatever it was written to refuse, even where the inferred rule allows that. */
function asTheGuardSays(step: EntryPoint, name: string): Patch {
  const isGuarded = (entry: EntryPoint): boolean =>
    entry === step ||
    (entry.kind === "statement" &&
      step.kind === "statement" &&
      entry.relation === step.relation &&
      entry.command !== "select");
  return {
    edits: [],
    givesUp: [`The guard in ${code(name)} now binds callers, so what it was written to stop no longer works for them.`],
    concessions: [{ kind: "route", covers: isGuarded }],
  };
}

/** The variables that a body fills from who the caller is, such as their id or their role. */
function identityVariables({ source }: Routine): Set<string> {
  const tokens = tokenize(source?.text ?? "");
  const ends = tokens.flatMap((token, at) =>
    isSymbol(token, ";") || isWord(token, "declare", "begin", "then", "else") ? [at] : [],
  );
  const found = new Set<string>();
  for (const statement of splitAt(tokens, ends).filter((words) => !isWord(words[0], "if", "elsif"))) {
    if (!namesCaller(statement, found)) continue;
    const into = statement.findIndex((token) => isWord(token, "into"));
    const isAssignment = statement.some(
      (token, at) => isWord(token, "default") || (isSymbol(token, ":") && isSymbol(statement[at + 1], "=")),
    );
    const variable = isWord(statement[0], "select") ? into >= 0 && statement[into + 1] : isAssignment && statement[0];
    if (variable && isIdentifier(variable)) found.add(variable.value);
  }
  return found;
}

function namesCaller(tokens: readonly Token[], variables: ReadonlySet<string>): boolean {
  return tokens.some(
    (token, at) =>
      isIdentifier(token) &&
      (variables.has(token.value) || (isWord(tokens[at - 2], "auth") && IDENTITY.test(token.value))),
  );
}

/** IF takes NULL as false, so `if auth.uid() <> owner then raise` lets a visitor through. The server still passes. */
export function* refuseOnNull(analysis: Analysis, routine: Routine): Generator<Remedy> {
  const variables = identityVariables(routine);
  const callsApp = (tokens: readonly Token[]): boolean =>
    [...analysis.schema.effects.ofRoutine(routine.oid).calls].some((oid) => {
      const callee = routineOf(analysis.schema.catalog, oid);
      return callee.origin === "app" && tokens.some(({ value }) => value === callee.name);
    });
  const mayBeNull = (tokens: readonly Token[]): boolean =>
    tokens.some(
      (token, at) =>
        isSymbol(token, "!") ||
        (isSymbol(token, "<") && !isSymbol(tokens[at + 1], "@")) ||
        (isWord(token, "not") && !isWord(tokens[at - 1], "is") && !isWord(tokens[at + 1], "exists", "found")),
    );
  const edits = conditionsIn(routine)
    .filter(({ first }) => isWord(first, "raise", "return"))
    .filter(({ condition }) => mayBeNull(condition) && (namesCaller(condition, variables) || callsApp(condition)))
    .map(({ condition }): Edit => {
      const [start, end] = [must(condition[0]).start, must(condition.at(-1)).end];
      const text = `coalesce(${routine.source?.text.slice(start, end)}, ${isForCaller(analysis) ?? "true"})`;
      return { kind: "splice", routine, start, end, text };
    });
  yield { title: `Make the guard in ${callOf(routine)} refuse when its test is NULL`, edits };
}
