import { policiesFor } from "../../schema/catalog/privileges";
import { TRUE } from "../../smt/factory";
import { clausesFor, passesPolicies } from "../encode/policies";
import { type Row, someStoredRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { EMPTY, INITIAL, scrambled } from "../encode/state";
import type { World } from "../encode/world";
import { act } from "../routes/action";
import type { Entry } from "../routes/entries";
import { anyOf, newWorld, type Question } from "./question";
import { readViolations, relayedReads, spotlightRow } from "./reading";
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
export function oneStep(analysis: Analysis, cell: Cell, entry: Entry, role: string, variant: Variant = {}): Question {
  const world = newWorld(analysis, role, [cell.table]);
  const { terms } = world;
  if (cell.command === "select") {
    const { row, present } = someStoredRow(world, cell.table, "target");
    const isDenied = spotlightRow(world, cell, row);
    const action = act(world, entry, INITIAL);
    const alternatives = [...readViolations(action, row), ...relayedReads(analysis, action, row)];
    return anyOf(world, cell, null, action, terms.and(present, isDenied), alternatives);
  }
  if (variant.midStatement) {
    const doubt = {
      what: "a volatile function that sees other rows of the same statement",
      location: cell.table.location,
      routine: null,
    };
    world.midStatement = scrambled(world, INITIAL, world.unlikely("mid statement", doubt), entry.reach);
  }
  const action = act(world, entry, INITIAL);
  const all = writeViolations(world, analysis, action, cell, variant.cascades ?? false);
  const alternatives = variant.handover ? all.filter(({ violation }) => violation.kind === "stored") : all;
  const [first] = alternatives;
  if (variant.handover && first?.target) ownsOnly(world, cell, first.target, first.effect?.new ?? first.target);
  return anyOf(world, cell, null, action, TRUE, alternatives);
}

/** The caller may own this one row, as long as it isn't what makes them an admin. */
function ownsOnly(world: World, { table }: Cell, old: Row, changed: Row): void {
  world.ownRow = old.id;
  const scope = callerScope(world, EMPTY);
  for (const [side, row] of [
    ["using", old],
    ["check", changed],
  ] as const) {
    const clauses = clausesFor(table, "update", side, scope) ?? [];
    if (clauses.some(({ expr }) => world.schema.reach.of(expr).reads.has(table.oid)))
      world.wish("stranger", () => passesPolicies(table, "update", side, row, scope));
  }
}

/** Whether a write's policies call a volatile function that reads what the write changes. */
export function seesItsOwnWrites({ schema }: Analysis, entry: Entry, role: string): boolean {
  if (entry.kind !== "statement" || entry.command === "select") return false;
  const { catalog, reach, program } = schema;
  return policiesFor(catalog, role, entry.relation, entry.command).some(({ index }) => {
    const code = program.relations.get(entry.relation.oid)?.policies[index];
    const calls = [code?.using, code?.withCheck].flatMap((expr) => (expr ? [...reach.of(expr).calls] : []));
    return calls.some(
      (oid) =>
        catalog.routines.get(oid)?.volatility === "volatile" && reach.ofRoutine(oid).reads.has(entry.relation.oid),
    );
  });
}
