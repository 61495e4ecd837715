/** Rows that a stranger adds in their own name to another's team, conversation or project, where only its members read them. */

import { must } from "../../core/unreachable";
import { asRule } from "../../program/intent/rule-text";
import type { Condition, Ownership } from "../../program/intent/types";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { userColumns } from "../../program/vocabulary/structure";
import { type TableKind, tableKind } from "../../program/vocabulary/tables";
import { relationOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { addAttack } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import { oneStep } from "../checks/one-step";
import { NO_SETUP } from "../checks/setup";
import type { Analysis, Cell } from "../checks/types";
import { type EntryPoint, isDirect } from "../routes/entry-points";
import { isOpenToStrangers } from "./admission";
import { isTenantTable, withRule } from "./allowances";
import { combined, type Disjunct, disjunctsOf } from "./disjuncts";
import { type AttackGoal, attempt, narrowed, onlyIf, strangerAfter } from "./pursue";
import { withoutProtections } from "./route-check";
import { membershipTables } from "./ties";
import { problem } from "./types";

/** The tables to which outsiders are meant to send rows that they can't read back. */
const SENT_IN: readonly (TableKind | null)[] = ["form", "log", "notification", "invitation"];

/** The row's author owns it, so the cell's rule admits it. It is judged here by whether they could read it. */
export async function checkPlantedRows(verifier: CellVerifier, entry: EntryPoint, role: string): Promise<void> {
  const { analysis, cell } = verifier;
  const { schema } = analysis;
  const { table, command } = cell;
  if (command !== "insert" || verifier.fault || schema.platform !== "supabase" || table.origin !== "app") return;
  if (!isDirect(schema, entry, table, command) || SENT_IN.includes(tableKind(schema.catalog, table))) return;
  if (membershipTables(analysis).has(table.oid) || isOpenToStrangers(analysis, table, command)) return;
  const readers = disjunctsOf(analysis, table, "select", role);
  const keys = claimedTenantKeys(cell, readers) ?? privateParentKeys(analysis, table, readers);
  if (keys.length === 0) return;

  const judged = ownedByReaders(analysis, cell, readers, keys);
  const unreadable: AttackGoal = {
    name: `stores a row outside ${judged.intent.rules.insert.sql}`,
    path: { kind: "step", entry },
    steps: [entry],
    role,
    encode: (setup) => oneStep(analysis, withoutProtections(judged), entry, role, { setup }),
  };
  const goal = narrowed(unreadable, "under a parent", (alternative, { context }) => {
    const { terms } = context;
    const { effect } = alternative;
    if (effect?.cause !== "statement") return null;
    return onlyIf(context, alternative, terms.or(...keys.map((key) => terms.not(must(effect.new).get(key).isNull))));
  });
  // Whoever holds a key that only adds rows has been let in.
  const approach = strangerAfter(NO_SETUP, goal);
  const outcome = await attempt(verifier, goal, { ...approach, required: [...approach.required, "no-secret"] });
  verifier.record(goal, outcome);
  if (outcome.kind !== "violated") return;
  // The finding is worded, and its fix chosen, by the rule that it breaks.
  verifier.cell = judged;
  addAttack(verifier, { ...outcome.counterexample, cell: judged }, problem("into-tenant"));
}

/** The cell as it would be if a row belonged to those who read it by these keys, and not to its author. */
function ownedByReaders(
  analysis: Analysis,
  cell: Cell,
  readers: readonly Disjunct[],
  columns: readonly number[],
): Cell {
  const { table, intent } = cell;
  const owner = combined("or", readers);
  const ownership =
    intent.ownership?.identity === "jwt" ? intent.ownership : ownershipBy(analysis, table, columns, owner);
  const text = readers.map(({ sql }) => asRule(sql, table, [])).join(" or ");
  const rule = { ...intent.rules.insert, ...owner, branches: [owner], text };
  return withRule({ ...cell, intent: { ...intent, ownership } }, rule);
}

function ownershipBy(analysis: Analysis, table: Relation, columns: readonly number[], owner: Condition): Ownership {
  const members = [...analysis.schema.effects.of(owner.expr).reads].find((oid) => membershipTables(analysis).has(oid));
  const parent = must(table.foreignKeys.find((key) => key.columns[0] === columns[0])).target;
  const identity = members === undefined ? "parent" : "member";
  return { source: "inferred", columns, identity, through: members ?? parent, owner, plain: true, lines: [] };
}

/** The tenant's column, where a claim of the token says whose rows a caller reads. */
function claimedTenantKeys(
  { table, intent: { ownership } }: Cell,
  readers: readonly Disjunct[],
): readonly number[] | null {
  if (ownership?.identity !== "jwt" || isTenantTable(table, ownership)) return null;
  return ownership.columns.filter((key) => readers.some(({ expr }) => columnsUsed(expr, ROW).has(key)));
}

/** The keys by which the readers of a row are looked up, if strangers can't see the rows that they refer to. */
function privateParentKeys(analysis: Analysis, table: Relation, readers: readonly Disjunct[]): number[] {
  const { catalog, effects } = analysis.schema;
  const users = userColumns(catalog, table);
  const lookups = readers.filter(({ expr }) => effects.of(expr).reads.size > 0);
  return table.foreignKeys.flatMap(({ columns: [key, more], target }) => {
    if (key === undefined || more !== undefined || users.includes(key) || target === table.oid) return [];
    const isTested = lookups.some(({ expr }) => columnsUsed(expr, ROW).has(key));
    return isTested && !isOpenToStrangers(analysis, relationOf(catalog, target), "select") ? key : [];
  });
}
