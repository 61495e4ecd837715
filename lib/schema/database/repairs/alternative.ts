/**
 * A statement with two plausible outcomes costs no proof that holds under both. A gap in one table costs other tables
 * no proof that also holds with that table open to all.
 */

import { qualifiedName } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { isWord } from "../../../core/sql/tokens";
import { COMMANDS, type Command } from "../../../core/types";
import type { Catalog } from "../../catalog/types";
import { outermost } from "../../input/blocks";
import { findWords } from "../../input/classify";
import type { AppliedStep } from "../applied-step";
import type { AlternativeSchema, FailedStatement } from "../failures/types";
import type { LoadStep } from "../plan";
import type { SandboxSession } from "../session";
import { commaSeparated, nameKey, objectKey, objectNamedBy, plainSteps, tableItems, tableOf } from "./definitions";
import { recreationSql, replacementSql } from "./readings";

/** Errors that say an object exists already. DUPLICATE_SCHEMA is left out, since a schema has no body to redefine. */
const ALREADY_DEFINED = [
  SQLSTATE.DUPLICATE_OBJECT,
  SQLSTATE.DUPLICATE_TABLE,
  SQLSTATE.DUPLICATE_FUNCTION,
  SQLSTATE.DUPLICATE_COLUMN,
];
const SAVEPOINT = "hedgerow_alternative";
/** True on Postgres and unconstrained in the encoding, so that it stands for any policy. */
const ANY_POLICY = "pg_catalog.random() < 2";

export type OtherOutcome = Pick<FailedStatement, "opens"> & { readonly sql: string };

/** The SQL that replaces what a failed statement defines for the second time. Null if later statements change that again. */
export function secondDefinition(failure: FailedStatement, applied: readonly AppliedStep[]): string | null {
  const at = positionOf(failure, applied);
  const step = applied[at]?.step;
  const sql =
    step && (ALREADY_DEFINED.includes(failure.error.code) ? replacementSql(step) : recreationSql(step, failure.error));
  const subject = step && objectNamedBy(step);
  if (!sql || !subject) return null;
  const table = tableOf(step);
  const isRedefined = applied
    .slice(at + 1)
    .flatMap((later) => (later.error ? [] : plainSteps(later.step)))
    .some((later) => {
      const other = objectNamedBy(later);
      const { text } = later.statement;
      if (later.head.object !== "table") return other !== null && objectKey(other) === objectKey(subject);
      const isSameTable = table !== null && other !== null && nameKey(other.name) === nameKey(table);
      return isSameTable && (later.head.verb === "drop" || /\b(rename|set\s+schema)\b/i.test(text));
    });
  return isRedefined ? null : sql;
}

function positionOf({ location }: FailedStatement, applied: readonly AppliedStep[]): number {
  return applied.findIndex(({ error, step }) => error && step.statement.location === location);
}

/**
 * The commands that a statement could have opened, if it could only have added to its table: a policy, a trigger whose
 * function is missing, a privilege, a column, a constraint or another type.
 */
export function commandsOpenedBy(failure: FailedStatement, applied: readonly AppliedStep[]): readonly Command[] {
  const { kind, error, policy } = failure;
  if (error.code === SQLSTATE.SYNTAX_ERROR) return [];
  // A second policy of one name may have replaced a policy for any command.
  if (policy)
    return !policy.command || policy.command === "all" || ALREADY_DEFINED.includes(error.code)
      ? COMMANDS
      : [policy.command];
  const step = applied[positionOf(failure, applied)]?.step;
  if (step?.head.verb === "grant") return commandsGranted(step);
  const onlyAdds = kind === "trigger" ? error.code === SQLSTATE.UNDEFINED_FUNCTION : step && keepsConstraints(step);
  return onlyAdds ? COMMANDS : [];
}

/** Empty if it also grants another privilege, such as TRUNCATE, for which an open table doesn't stand. */
function commandsGranted({ statement: { tokens } }: LoadStep): Command[] {
  const clauses = outermost(tokens);
  const privileges = commaSeparated(clauses.slice(1, Math.max(1, findWords(clauses, "on"))));
  const commands = privileges.flatMap(([word]) => COMMANDS.filter((command) => isWord(word, command)));
  return commands.length === privileges.length ? [...new Set(commands)] : [];
}

/** Whether it is an ALTER TABLE that takes away nothing on which other tables' proofs could rest. */
function keepsConstraints(step: LoadStep): boolean {
  const actions = step.head.verb === "alter" ? tableItems(step) : [];
  return (
    actions.length > 0 &&
    actions.every(
      (action) =>
        isWord(action[0], "add") ||
        (isWord(action[0], "alter") && action.slice(2, 6).some((token) => isWord(token, "type"))),
    )
  );
}

/** Lets anyone run these commands on the one table that a gap affects. Null if the gap goes further, or a policy would still limit them. */
export function openTable(
  { affects }: FailedStatement,
  opens: readonly Command[],
  catalog: Catalog,
): OtherOutcome | null {
  if (opens.length === 0) return null;
  if (typeof affects === "string" || affects.relations.size !== 1 || affects.routines.size + affects.changed.size > 0)
    return null;
  const table = catalog.relations.get([...affects.relations][0] ?? 0);
  if (table?.kind !== "table" || table.origin !== "app" || table.parents.length + table.children.length > 0)
    return null;
  if (table.policies.some(({ permissive }) => !permissive)) return null;
  const name = qualifiedName(table);
  // With a restrictive twin, the table may also show fewer rows than it does now.
  const policies = opens.flatMap((command) =>
    ["permissive", "restrictive"].map((kind) => {
      const policy = `hedgerow_${kind}_${command} on ${name}`;
      const clause = command === "insert" ? "with check" : "using";
      return `drop policy if exists ${policy}; create policy ${policy} as ${kind} for ${command} ${clause} (${ANY_POLICY})`;
    }),
  );
  return { sql: [`grant ${opens.join(", ")} on ${name} to public`, ...policies].join(";\n"), opens };
}

/**
 * Gives the failures whose other outcome can be applied the alternative schemas, which they share. The others stay as
 * they are.
 */
export async function withAlternatives(
  failures: readonly FailedStatement[],
  outcomeOf: (failure: FailedStatement) => OtherOutcome | null,
  session: SandboxSession,
  readCatalog: () => Promise<Catalog>,
): Promise<FailedStatement[]> {
  const applicable = new Map(
    failures.flatMap((failure) => {
      const outcome = failure.affects === "nothing" ? null : outcomeOf(failure);
      return outcome ? [[failure, outcome] as const] : [];
    }),
  );
  for (const combination of combinationsOf(applicable))
    await session.temporarily(SAVEPOINT, async () => {
      for (const [failure, { sql }] of combination)
        if (applicable.has(failure) && !(await session.run(sql)).ok) applicable.delete(failure);
    });
  const alternatives = combinationsOf(applicable).map(
    (combination): AlternativeSchema => ({
      use: (work) =>
        session.temporarily(SAVEPOINT, async () => {
          for (const [, { sql }] of combination) await session.rows(sql);
          return work(await readCatalog());
        }),
    }),
  );
  return failures.map((failure) => {
    const outcome = applicable.get(failure);
    return outcome ? { ...failure, alternatives, opens: outcome.opens } : failure;
  });
}

/**
 * A leak may need one statement's first reading and another's second. So the repairs are undone with and without the
 * second definitions, and the open tables, which stand for any access, are open in each combination.
 */
function combinationsOf(outcomes: ReadonlyMap<FailedStatement, OtherOutcome>): [FailedStatement, OtherOutcome][][] {
  const all = [...outcomes];
  const groupOf = ([{ kind }, { opens }]: (typeof all)[number]): string =>
    opens ? "open" : kind === "omission" ? "repair" : "definition";
  const present = new Set(all.map(groupOf));
  return [[], ["definition"], ["repair"], ["definition", "repair"]]
    .filter((groups) => groups.every((group) => present.has(group)))
    .map((groups) => all.filter((entry) => ["open", ...groups].includes(groupOf(entry))))
    .filter((combination) => combination.length > 0);
}
