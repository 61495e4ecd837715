import { policiesFor } from "../../schema/catalog/privileges";
import { TRUE } from "../../smt/factory";
import type { EncodingContext } from "../encode/context";
import { clausesFor, passesPolicies } from "../encode/policies";
import { type SymbolicRow, someStoredRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { EMPTY, havoc, INITIAL } from "../encode/state";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { type CellCondition, cellCondition, newContext } from "./condition";
import { readViolations, relayedReads, taintRow } from "./reading";
import type { Analysis, Cell } from "./types";
import { writeViolations } from "./violations";

export interface Variant {
  /** Ask only about foreign-key actions, or only about all other writes. */
  readonly cascades?: boolean;
  /** Let volatile functions see other rows of the same statement. */
  readonly midStatement?: boolean;
  /** Ask only about handing one's own row to someone else. */
  readonly handover?: boolean;
}

/** Satisfiable when one step reads or writes a row for which the rule is not TRUE. */
export function oneStep(
  analysis: Analysis,
  cell: Cell,
  entry: EntryPoint,
  role: string,
  variant: Variant = {},
): CellCondition {
  const context = newContext(analysis, role, [cell.table]);
  const { terms } = context;
  if (cell.command === "select") {
    const { row, present } = someStoredRow(context, cell.table, "target");
    const isDenied = taintRow(context, cell, row);
    const action = encodeStep(context, entry, INITIAL);
    const alternatives = [...readViolations(action, row), ...relayedReads(analysis, action, row)];
    return cellCondition(context, cell, null, action, terms.and(present, isDenied), alternatives);
  }
  if (variant.midStatement) {
    const opaque = {
      what: "a volatile function that sees other rows of the same statement",
      location: cell.table.location,
      routine: null,
    };
    context.midStatement = havoc(context, INITIAL, context.freeAtom("mid statement", opaque), entry.effects);
  }
  const action = encodeStep(context, entry, INITIAL);
  const all = writeViolations(context, analysis, action, cell, variant.cascades ?? false);
  const alternatives = variant.handover ? all.filter(({ violation }) => violation.kind === "stored") : all;
  const [first] = alternatives;
  if (variant.handover && first?.target) ownsOnly(context, cell, first.target, first.effect?.new ?? first.target);
  return cellCondition(context, cell, null, action, TRUE, alternatives);
}

/** The caller may own this one row, as long as it isn't what makes them an admin. */
function ownsOnly(context: EncodingContext, { table }: Cell, old: SymbolicRow, changed: SymbolicRow): void {
  context.ownRow = old.id;
  const scope = callerScope(context, EMPTY);
  for (const [side, row] of [
    ["using", old],
    ["check", changed],
  ] as const) {
    const clauses = clausesFor(table, "update", side, scope) ?? [];
    if (clauses.some(({ expr }) => context.schema.effects.of(expr).reads.has(table.oid)))
      context.preferGlobally("stranger", () => passesPolicies(table, "update", side, row, scope));
  }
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
