/** Policies whose helper function Postgres refuses to compile. It finds that out only when a row makes it call one. */

import { SQLSTATE } from "../../core/sql/sqlstate";
import { must } from "../../core/unreachable";
import { NOTHING } from "../../program/ir/effect-summary";
import { routineOf } from "../../schema/catalog/lookup";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Policy, Routine } from "../../schema/catalog/types";
import type { SqlError } from "../../schema/connection";
import { TRUE } from "../../smt/factory";
import { someStoredRow } from "../encode/rows";
import { INITIAL } from "../encode/state";
import type { Concretizer } from "../replay/concretizer";
import { rejectOnError } from "../replay/failure";
import { runStep, scriptBody } from "../replay/script";
import { orderedSeed, seedSql } from "../replay/seed";
import { replaySessionOf } from "../replay/session";
import { writeStep } from "../replay/steps";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import type { Confirmation } from "../solve";
import { solve } from "../solve";
import type { CommandFailure, PolicyFault } from "./command-failure";
import type { CellCondition } from "./condition";
import { cellCondition, newContext } from "./condition";
import { extractRows } from "./extract";
import { memoized } from "./memo";
import { permits } from "./rule";
import type { Analysis, Cell } from "./types";

const NAME_OR_TYPE_ERROR = "42";
/** A helper that has run on this many cells without failing is not tried on more. */
const MAX_FAILED_REPLAYS = 8;

interface Suspect {
  readonly policy: Policy;
  readonly routine: Routine;
}

/** A replayed failure of the command, for every signed-in role that has a policy for it. */
export async function helperFailure(
  analysis: Analysis,
  cell: Cell,
  withPolicy: readonly string[],
): Promise<CommandFailure | null> {
  const signedIn = withPolicy.filter((role) => role !== "anon");
  let failure: CommandFailure | null = null;
  for (const role of signedIn.length > 0 ? signedIn : withPolicy) {
    const suspects = suspectsOf(analysis, cell, role);
    const key = `helper replays ${role} ${suspects.map(({ routine }) => routine.oid)}`;
    const replays = memoized(analysis, key, () => ({ confirmed: 0, failed: 0 }));
    if (suspects.length === 0 || (replays.confirmed === 0 && replays.failed >= MAX_FAILED_REPLAYS)) return null;
    failure = await replayFailure(analysis, cell, role, suspects);
    replays[failure ? "confirmed" : "failed"]++;
    if (!failure) return null;
  }
  return failure;
}

function suspectsOf({ schema }: Analysis, { table, command }: Cell, role: string): Suspect[] {
  const { catalog, program, effects } = schema;
  if (!rlsApplies(catalog, role, table)) return [];
  return policiesFor(catalog, role, table, command).flatMap(({ policy, index }) => {
    const code = program.relations.get(table.oid)?.policies[index];
    const calls = [code?.using, code?.withCheck].flatMap((expr) => (expr ? [...effects.of(expr).calls] : []));
    return calls
      .filter((oid) => program.bodies.get(oid)?.mayNotCompile)
      .map((oid) => ({ policy, routine: routineOf(catalog, oid) }));
  });
}

/** Satisfiable when the statement meets a row, whatever the policies say. */
function meetsRow(analysis: Analysis, cell: Cell, role: string): CellCondition {
  const { table, command, intent } = cell;
  const context = newContext(analysis, role, [table]);
  const entry: EntryPoint = { kind: "statement", relation: table, command, roles: [role], effects: NOTHING };
  const action = encodeStep(context, entry, INITIAL, true);
  const violation = { kind: "row" } as const;
  if (command === "select") {
    // A list fails as soon as any row does, the caller's own or not.
    const { row, present } = someStoredRow(context, table, "target");
    return cellCondition(context, cell, null, action, TRUE, [{ when: present, violation, effect: null, target: row }]);
  }
  const rule = intent.rules[command];
  const alternatives = action.run.rowEffects
    .filter((effect) => effect.table === table && effect.cause === "statement")
    .map((effect) => {
      const row = must(effect.old ?? effect.new);
      // A write is broken only if it fails for a caller who may make it.
      const isRightful = rule.sql === "false" ? TRUE : permits(context, rule, effect.new ?? row, undefined, row);
      return { when: context.terms.and(effect.guard, isRightful), violation, effect, target: effect.old };
    });
  return cellCondition(context, cell, null, action, TRUE, alternatives);
}

async function replayFailure(
  analysis: Analysis,
  cell: Cell,
  role: string,
  suspects: readonly Suspect[],
): Promise<CommandFailure | null> {
  const { db, schema } = analysis;
  const confirm = async (condition: CellCondition, values: Concretizer): Promise<Confirmation<CommandFailure>> => {
    const { seed } = await extractRows(condition, values);
    const caller = await replaySessionOf(values);
    const step = await writeStep(values, condition.action, null, false);
    const sql = seedSql(schema.catalog, seed, []);
    const outcome = await db.trial(scriptBody(sql, caller, { variables: [], statements: runStep(step, caller, null) }));
    const suspect = outcome.ok
      ? undefined
      : suspects.find(({ routine }) => isCompileError(analysis, outcome.error, routine));
    if (outcome.ok || !suspect || !step.action) return { kind: "rejected", failure: { kind: "no-answer" } };
    const fault: PolicyFault = {
      path: [{ table: cell.table, policy: suspect.policy }],
      cause: { kind: "helper", routine: suspect.routine },
    };
    const staging = { seed: orderedSeed(schema.catalog, seed), sql, caller };
    return {
      kind: "confirmed",
      counterexample: { role, action: step.action, statement: step.sql, error: outcome.error, fault, staging },
    };
  };
  const result = await solve(
    db,
    () => meetsRow(analysis, cell, role),
    (condition, { values }) => confirm(condition, values).catch(rejectOnError),
    { maxReplays: 1 },
  );
  return result.kind === "confirmed" ? result.counterexample : null;
}

/** Whether the routine itself, and not one that it calls, has a statement that Postgres can't make sense of. */
function isCompileError({ isPartial }: Analysis, { code, message, context = "" }: SqlError, routine: Routine): boolean {
  if (!code.startsWith(NAME_OR_TYPE_ERROR) || code === SQLSTATE.INSUFFICIENT_PRIVILEGE) return false;
  // What is missing here may exist in the real database.
  if (isPartial && / does not exist$/.test(message)) return false;
  const innermost = /^(?:PL\/pgSQL|SQL) function (.*)$/m.exec(context)?.[1] ?? "";
  return innermost.includes(routine.name);
}
