/**
 * A caller who can set another user's way of signing in becomes that user, whatever a rule says about the caller. So
 * does one who can have an account made with a password and with access of their choice.
 */

import { must } from "../../core/unreachable";
import { parseName } from "../../program/vocabulary/name";
import { userColumns } from "../../program/vocabulary/structure";
import { findRelation, relationOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { jsonMember, jsonText } from "../encode/json";
import { comesFromInput } from "../encode/origins";
import { columnIndex } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { same, type Tuple, type Value, valuesOf } from "../encode/value";
import { writersOf } from "../inferred/footholds";
import { holdsNoPower, ordinaryRows, strangerMaySatisfy } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { wordsInRule } from "./chosen-ranks";
import { newContext } from "./condition";
import { hasConstantRule, tablesDeciding } from "./escalation";
import { memoized } from "./memo";
import { encodeSetup } from "./setup";
import type { Analysis, Cell } from "./types";

const PASSWORD = "encrypted_password";

/** For tables of `auth`: the column that names the account, and those by which Supabase Auth lets someone into it. */
const CREDENTIALS = [
  { name: "users", account: "id", columns: [PASSWORD, "email", "phone", "recovery_token", "confirmation_token"] },
  { name: "identities", account: "user_id", columns: ["user_id", "provider_id"] },
];

export function checkAccountTakeover(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  const users = findRelation(analysis.schema.catalog, "auth", "users");
  if (analysis.schema.platform !== "supabase" || !users || verifier.isPastProof) return;
  const { takeover } = memoized(analysis, "account takeover", () => ({ takeover: takeoverStep(analysis, users) }));
  const step = takeover ?? creatingStep(analysis, users, cell);
  if (!step || hasConstantRule(analysis, cell)) return;
  const { name, location } = step.kind === "call" ? step.routine : step.relation;
  const act = takeover
    ? "set another user's password, address or identity"
    : "create an account that this rule gives access";
  const explanation = `Through ${name}, a user may be able to ${act}, and then sign in to that account. Restrict it, or name it under [@trusted] if that is meant.`;
  const opaque = { what: "a way into another account", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function takeoverStep(analysis: Analysis, users: Relation): EntryPoint | undefined {
  for (const { name, account, columns } of CREDENTIALS) {
    const table = findRelation(analysis.schema.catalog, "auth", name);
    if (!table) continue;
    const indexes = columns.map((column) => columnIndex(table, column)).filter((index) => index >= 0);
    const mayWrite = ({ effects }: EntryPoint): boolean => {
      const writes = effects.writes.get(table.oid);
      return (table !== users && Boolean(writes?.insert)) || indexes.some((index) => writes?.update.has(index));
    };
    const step = ordinaryStep(analysis, users, table, mayWrite, (context, effects) => {
      const { terms } = context;
      // Code that creates an account gives it an identity too.
      const isNew = terms.or(...newAccounts(effects, users).map(({ guard }) => guard));
      const changes = effects.map(({ table: written, guard, old, new: row }) => {
        if (written !== table || !row) return FALSE;
        const isChosen = (index: number): Term =>
          terms.and(
            terms.not(row.get(index).isNull),
            old ? terms.not(same(context, row.get(index), old.get(index))) : terms.not(isNew),
            index === columnIndex(table, PASSWORD) ? TRUE : comesFromInput(context, row.get(index).term),
          );
        const isOthers = terms.not(namesCaller(context, row.get(columnIndex(table, account))));
        return terms.and(guard, isOthers, terms.or(...indexes.map(isChosen)));
      });
      return terms.or(...changes);
    });
    if (step) return step;
  }
  return undefined;
}

/** A step that creates an account with a password, and gives it a claim, a tenant or a role that the cell's rule reads. */
function creatingStep(analysis: Analysis, users: Relation, cell: Cell): EntryPoint | undefined {
  const creates = ({ kind, effects }: EntryPoint): boolean =>
    kind !== "account" && Boolean(effects.writes.get(users.oid)?.insert);
  if (!memoized(analysis, "creates accounts", () => analysis.routes.entries.some(creates))) return undefined;
  const { catalog } = analysis.schema;
  const words = wordsInRule(analysis, cell);
  const claims = words.includes("app_metadata") ? words : [];
  const isGiven = (context: EncodingContext, table: Relation, row: Tuple): Term => {
    const { terms } = context;
    const isChosen = ({ isNull, term }: Value): Term => terms.and(terms.not(isNull), comesFromInput(context, term));
    if (table === users) {
      const metadata = row.get(columnIndex(users, "raw_app_meta_data")).term;
      return terms.or(...claims.map((key) => isChosen(jsonText(context, jsonMember(context, metadata, key)))));
    }
    const isTenant = (index: number): boolean =>
      !userColumns(catalog, table).includes(index) &&
      (parseName(must(table.columns[index]).name).isKey ||
        [...table.foreignKeys, ...table.uniqueKeys.filter(({ primary }) => primary)].some(({ columns }) =>
          columns.includes(index),
        ));
    const tenants = valuesOf(row).filter((_, index) => isTenant(index));
    // A role in a tenant that the step founds gives no access to others' rows.
    return tenants.length > 0 ? terms.or(...tenants.map(isChosen)) : terms.not(holdsNoPower(context, table, row));
  };
  for (const oid of new Set([...tablesDeciding(analysis, cell), users.oid])) {
    const table = relationOf(catalog, oid);
    const { step } = memoized(analysis, `creates an account in ${oid} ${table === users ? claims : ""}`, () => ({
      step: ordinaryStep(analysis, users, table, creates, (context, effects) => {
        const { terms } = context;
        const hasPassword = newAccounts(effects, users).map(({ guard, new: row }) =>
          terms.and(guard, terms.not(must(row).get(columnIndex(users, PASSWORD)).isNull)),
        );
        const gives = effects.map(({ table: written, guard, new: row }) =>
          written === table && row ? terms.and(guard, isGiven(context, table, row)) : FALSE,
        );
        return terms.and(terms.or(...hasPassword), terms.or(...gives));
      }),
    }));
    if (step) return step;
  }
  return undefined;
}

function newAccounts(effects: readonly RowEffect[], users: Relation): RowEffect[] {
  return effects.filter(({ table, old }) => table === users && !old);
}

/** A write to the table by which a caller with no powerful role may meet the goal. */
function ordinaryStep(
  analysis: Analysis,
  users: Relation,
  table: Relation,
  test: (entry: EntryPoint) => boolean,
  goal: (context: EncodingContext, effects: readonly RowEffect[]) => Term,
): EntryPoint | undefined {
  for (const role of analysis.intent.callers.roles)
    for (const entry of writersOf(analysis, new Set([table.oid]), role)) {
      if (entry.kind === "account" || !test(entry)) continue;
      const encode = (): VerificationCondition => {
        const context = newContext(analysis, role, [users, table]);
        const { steps, succeeds } = encodeSetup(context, [entry]);
        return { context, formula: context.terms.and(succeeds, goal(context, must(steps[0]).run.rowEffects)) };
      };
      if (strangerMaySatisfy(encode, ordinaryRows(users))) return entry;
    }
  return undefined;
}
