import { must } from "../../core/unreachable";
import { policiesFor } from "../../schema/catalog/privileges";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { type SymbolicRow, someStoredRow, storedTable } from "../encode/rows";
import { havoc, INITIAL } from "../encode/state";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { type CellCondition, cellCondition, newContext } from "./condition";
import { isUnderOldTenant } from "./old-tenant";
import { readViolations, relayedReads, taintRow } from "./reading";
import type { Chain } from "./setup";
import { encodeSetup, isUntouched, NO_SETUP } from "./setup";
import type { Analysis, Cell } from "./types";
import type { Alternative } from "./violations";
import { watchCommand, watchGainedAccess } from "./watch";
import { writeViolations } from "./write-violations";

export interface Variant {
  /** Ask only about foreign-key actions, or only about all other writes. */
  readonly cascades?: boolean;
  /** Let volatile functions see other rows of the same statement. */
  readonly midStatement?: boolean;
  /** Steps that the caller takes first. The rule is still judged on the data as it was before them. */
  readonly setup?: Chain;
}

/** Satisfiable when one step reads or writes a row for which the rule is not TRUE. */
export function oneStep(
  analysis: Analysis,
  cell: Cell,
  entry: EntryPoint,
  role: string,
  variant: Variant = {},
): CellCondition {
  const context = newContext(analysis, role, []);
  watchCommand(context, cell.table, cell.command, variant.cascades);
  watchGainedAccess(context, cell.table, entry);
  const { terms } = context;
  const chain = variant.setup ?? NO_SETUP;
  const setup = encodeSetup(context, chain.steps, { next: [entry] });
  const gaining = chain.blamed === null ? null : must(setup.steps[chain.blamed]);
  const earlier = { setup: setup.steps, gaining, chain };
  const wasThere = (row: SymbolicRow): Term =>
    isUntouched(context, setup, cell.table, [cell.intent.rules[cell.command]], row);
  if (cell.command === "select") {
    const { row, present } = someStoredRow(context, cell.table, "target");
    const isDenied = taintRow(context, cell, row);
    const action = encodeStep(context, entry, setup.after);
    const alternatives = [...readViolations(action, row), ...relayedReads(analysis, action, row)];
    const given = terms.and(present, isDenied, setup.succeeds, wasThere(row));
    return cellCondition(context, cell, earlier, action, given, alternatives);
  }
  if (variant.midStatement) {
    const opaque = {
      what: "a volatile function that sees other rows of the same statement",
      location: cell.table.location,
      routine: null,
    };
    context.midStatement = havoc(context, INITIAL, context.freeAtom("mid statement", opaque), entry.effects);
  }
  const action = encodeStep(context, entry, setup.after);
  // A tenant that the earlier steps made is the caller's own, although the rule didn't permit it before them.
  const isOthers = ({ violation, effect, target }: Alternative): Term => {
    if (setup.steps.length === 0) return TRUE;
    if (violation.kind === "stored") return isUnderOldTenant(context, cell, must(effect?.new));
    return target ? wasThere(storedTable(context, cell.table).at(target.id)) : TRUE;
  };
  const alternatives = writeViolations(context, analysis, action, cell, variant.cascades ?? false).map((each) => ({
    ...each,
    when: terms.and(each.when, isOthers(each)),
  }));
  return cellCondition(context, cell, earlier, action, setup.succeeds, alternatives);
}

/** Whether a write's policies call a volatile function that reads what the write changes. */
export function seesItsOwnWrites({ schema }: Analysis, entry: EntryPoint, role: string): boolean {
  if (entry.kind !== "statement" || entry.command === "select") return false;
  const { catalog, effects, program } = schema;
  return policiesFor(catalog, role, entry.relation, entry.command).some(({ index }) => {
    const code = program.relations.get(entry.relation.oid)?.policies[index];
    const calls = [code?.using, code?.withCheck].flatMap((expr) => (expr ? [...effects.of(expr).calls] : []));
    return calls.some(
      (oid) =>
        catalog.routines.get(oid)?.volatility === "volatile" && effects.ofRoutine(oid).reads.has(entry.relation.oid),
    );
  });
}
