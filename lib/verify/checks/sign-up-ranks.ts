/**
 * A sign-up trigger may make a stranger an admin of the whole app whatever metadata they send: it does that for
 * everyone, or for an address that anyone can have.
 */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { userColumns } from "../../program/vocabulary/structure";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { relationOf, routineOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { storedTable } from "../encode/rows";
import type { Tuple } from "../encode/value";
import { attempt } from "../inferred/pursue";
import { AS_STRANGER, holdsNoPower, NO_OWN_ROWS } from "../inferred/stranger";
import { problem } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import { addAttack } from "./answers";
import type { CellVerifier } from "./cell-verifier";
import { rankClaims, wordsInRule } from "./chosen-ranks";
import type { CellCondition } from "./condition";
import { tablesDeciding, twoSteps } from "./escalation";
import { ANY_METADATA, NO_SETUP } from "./setup";
import type { Analysis, Cell } from "./types";

export async function checkSignUpRanks(
  verifier: CellVerifier,
  cell: Cell,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<void> {
  const { analysis } = verifier;
  const deciding = tablesDeciding(analysis, cell);
  const first = analysis.routes
    .writing(deciding)
    .find((entry) => entry.kind === "account" && entry.command === "insert");
  const tables = [...deciding]
    .filter((oid) => first?.effects.writes.has(oid))
    .map((oid) => relationOf(analysis.schema.catalog, oid))
    .filter((table) => holdsGlobalRanks(analysis, table));
  if (first?.kind !== "account") return;
  const words = deciding.has(first.relation.oid) ? wordsInRule(analysis, cell) : [];
  if (tables.length === 0 && !words.some(namesPowerfulRole)) return;
  for (const { entry: second } of reaching.filter(({ role }) => role === SIGNED_IN)) {
    if (verifier.isPastProof) return;
    const goal = {
      name: "rank at sign-up",
      path: { kind: "escalation", first, second } as const,
      steps: [first, second],
      role: SIGNED_IN,
      encode: () =>
        withPowerIn(tables, words, first.relation, twoSteps(analysis, cell, first, second, SIGNED_IN, ANY_METADATA)),
    };
    const outcome = await attempt(verifier, goal, { chain: NO_SETUP, own: NO_OWN_ROWS, required: AS_STRANGER });
    // A count of accounts is not exact, so a trigger that looks for the first one has models that Postgres refutes.
    if (outcome.kind === "open" && countsRows(analysis, first.relation))
      verifier.assumptions.push({ kind: "first-account", entry: first });
    else verifier.record(goal, outcome);
    if (outcome.kind === "violated")
      addAttack(verifier, { ...outcome.counterexample, cell: verifier.cell }, problem("escalation"));
  }
}

function countsRows({ schema: { catalog } }: Analysis, { triggers }: Relation): boolean {
  return triggers.some(({ routine }) => /\bcount\s*\(/i.test(reachableCode(catalog, routineOf(catalog, routine))));
}

/** Whether a table's roles are app-wide. They are if its only key is the user's, since it then names no tenant. */
function holdsGlobalRanks({ schema: { catalog } }: Analysis, table: Relation): boolean {
  const users = userColumns(catalog, table);
  const isKey = (name: string, index: number): boolean =>
    name !== "id" && (parseName(name).isKey || table.foreignKeys.some(({ columns }) => columns.includes(index)));
  return (
    table.origin === "app" &&
    table.columns.some((_, index) => columnKind(catalog, table, index) === "privilege") &&
    table.columns.every(({ name }, index) => users.includes(index) || !isKey(name, index))
  );
}

/** The app is in use, so it has accounts and an admin already, and the first account's role is out of reach. */
function withPowerIn(
  tables: readonly Relation[],
  words: readonly string[],
  users: Relation,
  condition: CellCondition,
): CellCondition {
  const { context, rowEffects } = must(condition.setup.at(-1)).run;
  const { terms } = context;
  const stores = rowEffects.flatMap(({ table, guard, new: row }) => {
    if (!row) return [];
    const powersOf = (one: Tuple): Term[] =>
      tables.includes(table)
        ? [terms.not(holdsNoPower(context, table, one))]
        : rankClaims(context, table, one, words).map(({ isPowerful }) => isPowerful);
    return powersOf(row).map((power, index) =>
      terms.and(
        guard,
        power,
        context.exists(storedTable(context, table), (one) => must(powersOf(one)[index])),
      ),
    );
  });
  const hasUsers = context.exists(storedTable(context, users), () => TRUE);
  return { ...condition, formula: terms.and(condition.formula, terms.or(...stores), hasUsers) };
}
