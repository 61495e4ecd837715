/** Calls that would break a rule if a definer function lost one of its guards, and that do no harm today. */

import { COMMANDS } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { code } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import type { Body, Expr, Query, Statement, Write } from "../../../program/ir/types";
import { callOf, nameOf } from "../../../schema/catalog/display-names";
import type { Routine } from "../../../schema/catalog/types";
import { oneStep } from "../../../verify/checks/one-step";
import type { Analysis } from "../../../verify/checks/types";
import type { CaseCandidate, Cases } from "./cases";
import { withSeeded } from "./draft";
import { secretsIn } from "./expectation";
import { weakenings } from "./weakened";

const MAX_FUNCTIONS = 6;
const MAX_GUARDS = 5;

/** The clause with each conjunct left out in turn, or none if it has only one. */
function looser(where: Expr | null): (Expr | null)[] {
  if (!where) return [];
  const weaker = weakenings(where).map(({ expr }) => expr);
  return weaker.length > 0 ? weaker : [null];
}

function looserQueries(query: Query): Query[] {
  return query.kind === "select" ? looser(query.where).map((where) => ({ ...query, where })) : [];
}

function looserWrites(write: Write): Write[] {
  if (write.kind !== "insert") return looser(write.where).map((where) => ({ ...write, where }));
  const { onConflict } = write;
  const update = onConflict?.update;
  if (!update) return [];
  return looser(update.where).map((where) => ({
    ...write,
    onConflict: { ...onConflict, update: { ...update, where } },
  }));
}

/** What may stand in the place of a statement, with one guard less. */
function looserStatements(statement: Statement): (readonly Statement[])[] {
  switch (statement.kind) {
    case "if": {
      const { consequent, alternative } = statement;
      const stops = ["raise", "return"].includes(consequent.at(-1)?.kind ?? "");
      return [
        ...(stops ? [alternative] : []),
        ...(stops && alternative.length === 0 ? [] : [consequent]),
        ...withOneGuardLess(consequent).map((inner) => [{ ...statement, consequent: inner }]),
        ...withOneGuardLess(alternative).map((inner) => [{ ...statement, alternative: inner }]),
      ];
    }
    case "write":
      return looserWrites(statement.write).map((write) => [{ ...statement, write }]);
    case "select":
    case "emit":
      return looserQueries(statement.query).map((query) => [{ ...statement, query }]);
    case "try":
    case "loop":
      return withOneGuardLess(statement.body).map((body) => [{ ...statement, body }]);
    default:
      return [];
  }
}

function withOneGuardLess(statements: readonly Statement[]): (readonly Statement[])[] {
  return statements.flatMap((statement, index) =>
    looserStatements(statement).map((looser) => statements.toSpliced(index, 1, ...looser)),
  );
}

/** The effect summaries stay as they are, since a body with one guard less reaches no other table. */
function withBody(analysis: Analysis, routine: Routine, body: Body): Analysis {
  const { schema } = analysis;
  const program = { ...schema.program, bodies: new Map(schema.program.bodies).set(routine.oid, body) };
  return { ...analysis, schema: { ...schema, program }, memo: new Map() };
}

export function* functionGuards(cases: Cases): Generator<CaseCandidate> {
  const { analysis, table, builder } = cases;
  const { catalog, program, trusted } = analysis.schema;
  for (const command of COMMANDS) {
    const calls = analysis.routes
      .to(table, command)
      .flatMap((entry) =>
        entry.kind === "call" && entry.routine.securityDefiner && !trusted.has(entry.routine.oid) ? entry : [],
      );
    for (const entry of calls.slice(0, MAX_FUNCTIONS)) {
      const { routine } = entry;
      const written = (command === "update" && entry.effects.writes.get(table.oid)?.update) || [];
      const body = program.bodies.get(routine.oid);
      for (const [index, statements] of withOneGuardLess(body?.statements ?? [])
        .slice(0, MAX_GUARDS)
        .entries()) {
        const weakened = withBody(analysis, routine, { ...must(body), statements });
        const access = `${VERBS[command]} ${rowsNoun(table)} by getting past guard ${index + 1} of ${code(callOf(routine))}`;
        for (const role of entry.roles) {
          const label = cases.label({ command, name: `guard ${index + 1} of ${nameOf(routine)}`, access }, role, false);
          yield () =>
            builder.solve(
              () => oneStep(weakened, cases.cell(command), entry, role),
              async (draft) =>
                command !== "select" || secretsIn(draft).length > 0
                  ? builder.indirect(label, withSeeded(catalog, table, draft, written))
                  : null,
            );
        }
      }
    }
  }
}
