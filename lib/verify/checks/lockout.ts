import { must } from "../../core/unreachable";
import { tableName } from "../../schema/catalog/lookup";
import { canUseSchema, hasPrivilege } from "../../schema/catalog/privileges";
import { SandboxCrash } from "../../schema/connection";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { NO_EFFECTS } from "../encode/hoist";
import { passesPolicies } from "../encode/policies";
import { someStoredRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { INITIAL } from "../encode/state";
import { same, type Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { LOCKOUT } from "./cache/outcomes";
import { type CellCondition, cellCondition, newContext } from "./condition";
import { findCounterexample } from "./query";
import { permits, permitsUpdate } from "./rule";
import type { Analysis, Cell, CheckOutcome, Counterexample } from "./types";
import { changesRow } from "./violations";

/** Satisfiable when the rule permits a direct statement that the privileges or the policies refuse. */
function lockout(analysis: Analysis, cell: Cell, role: string): CellCondition {
  const { table, command, intent } = cell;
  const context = newContext(analysis, role, [table]);
  const { terms, catalog } = context;
  const rule = intent.rules[command];
  const entry: EntryPoint = { kind: "statement", relation: table, command, roles: [role], effects: NO_EFFECTS };
  const action = encodeStep(context, entry, INITIAL, true);
  const isGranted = canUseSchema(catalog, role, table.schema) && hasPrivilege(catalog, role, table, command);
  const admits = (old: Tuple | null, row: Tuple | null): Term => {
    const passes = (kind: "using" | "check", judged: Tuple | null): Term =>
      judged ? passesPolicies(table, command, kind, judged, callerScope(context)) : TRUE;
    return isGranted ? terms.and(passes("using", old), passes("check", row)) : FALSE;
  };
  if (command === "select") {
    const { row, present } = someStoredRow(context, table, "target");
    const when = terms.and(present, permits(context, rule, row), terms.not(admits(row, null)));
    return {
      ...cellCondition(context, cell, null, action, TRUE, [
        { when, violation: { kind: "row" }, effect: null, target: row },
      ]),
      isLockout: true,
    };
  }
  const own = action.run.rowEffects.filter((effect) => effect.table === table && effect.cause === "statement");
  const alternatives = own.map((effect) => {
    const { old, new: row } = effect;
    const isPermitted =
      old && row
        ? terms.and(permitsUpdate(context, rule, old, row), changesRow(context, table, old, row))
        : permits(context, rule, must(old ?? row));
    const reference = old ?? effect.defaults;
    const protectedColumns = intent.protections
      .filter(({ kind }) => old || kind === "locked")
      .flatMap(({ columns }) => columns);
    const kept =
      row && reference ? protectedColumns.map((column) => same(context, reference.get(column), row.get(column))) : [];
    const when = terms.and(effect.guard, isPermitted, ...kept, terms.not(admits(old, row)));
    return { when, violation: { kind: old ? "row" : "stored" } as const, effect, target: old };
  });
  return { ...cellCondition(context, cell, null, action, TRUE, alternatives), isLockout: true };
}

/** One replayed example for each declared rule that permits more than the database does. It changes no verdict. */
export async function findLockouts(analysis: Analysis, cells: readonly Cell[]): Promise<Counterexample[]> {
  const { supervision, intent, labelOf } = analysis;
  const lockouts: Counterexample[] = [];
  for (const cell of cells) {
    const rule = cell.intent.rules[cell.command];
    const key = `lockout:${tableName(cell.table)} ${cell.command}`;
    if (rule.source !== "declared" || rule.sql === "false" || supervision.abandoned.has(key)) continue;
    supervision.onActivity({ key, stage: "replaying", label: labelOf({ kind: "lockout", cell }) });
    // A rule such as `status = 'published'` is TRUE for a visitor too, but its author rarely means them.
    const roles = intent.callers.roles.filter(
      (role) => role !== "anon" || rule.branches.some(({ sql }) => sql === "true"),
    );
    for (const role of roles.toReversed()) {
      const outcome = await attempt(analysis, cell, role);
      if (outcome) lockouts.push(outcome);
      if (outcome) break;
    }
  }
  return lockouts;
}

/** Only `proved` rules out a lock-out of this role by the privileges and policies. */
export function checkLockout(analysis: Analysis, cell: Cell, role: string): Promise<CheckOutcome> {
  return findCounterexample({ ...analysis, smtlib: false }, () => lockout(analysis, cell, role), {
    identity: { kind: LOCKOUT, cell, entries: [], role },
    required: ["replayable"],
    replaysOpaque: false,
    touched: new Set(),
  });
}

async function attempt(analysis: Analysis, cell: Cell, role: string): Promise<Counterexample | null> {
  try {
    const outcome = await checkLockout(analysis, cell, role);
    return outcome.kind === "violated" ? { ...outcome.counterexample, cell } : null;
  } catch (error) {
    if (error instanceof SandboxCrash) throw error;
    // The same fault has been reported for the cell itself, so a notice would only repeat it.
    return null;
  }
}
