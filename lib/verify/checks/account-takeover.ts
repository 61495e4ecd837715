/** A caller who can set another user's way of signing in becomes that user, whatever a rule says about the caller. */

import { must } from "../../core/unreachable";
import { findRelation } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { comesFromInput } from "../encode/origins";
import { anyRow, columnIndex } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { same, type Tuple } from "../encode/value";
import { writersOf } from "../inferred/footholds";
import { ordinaryRows, strangerModel } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { conditionsOf } from "./escalation";
import { memoized } from "./memo";
import { permits } from "./rule";
import { encodeSetup } from "./setup";
import type { Analysis } from "./types";

/** The columns of `auth.users` by which Supabase Auth lets someone sign in, or reset the password. */
const CREDENTIALS = ["encrypted_password", "email", "phone", "recovery_token", "confirmation_token"];
/** The columns of `auth.identities` that say which login opens which account. */
const LINKS = ["user_id", "provider_id"];

export function checkAccountTakeover(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  if (analysis.schema.platform !== "supabase" || verifier.isPastProof) return;
  const { writer } = memoized(analysis, "account takeover", () => ({ writer: takeoverStep(analysis) }));
  if (!writer) return;
  const context = newContext(analysis, "authenticated", []);
  const row = anyRow(context, cell.table);
  if (conditionsOf(cell).every((condition) => [TRUE, FALSE].includes(permits(context, condition, row)))) return;
  const { name, location } = writer.kind === "call" ? writer.routine : writer.relation;
  const explanation = `Through ${name}, a user may be able to set another user's password, address or identity, and then sign in as them. Restrict it, or name it under [@trusted] if that is meant.`;
  const opaque = { what: "an account takeover", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function takeoverStep(analysis: Analysis): EntryPoint | undefined {
  const [users, identities] = ["users", "identities"].map((name) =>
    findRelation(analysis.schema.catalog, "auth", name),
  );
  if (!users || !identities) return undefined;
  const sets = ({ effects }: EntryPoint, table: Relation, columns: readonly string[]): boolean =>
    columns.some((name) => effects.writes.get(table.oid)?.update.has(columnIndex(table, name)));
  const mayTakeOver = (entry: EntryPoint): boolean =>
    entry.kind !== "account" &&
    (sets(entry, users, CREDENTIALS) ||
      sets(entry, identities, LINKS) ||
      Boolean(entry.effects.writes.get(identities.oid)?.insert));

  const takesOver = (entry: EntryPoint, role: string): VerificationCondition => {
    const context = newContext(analysis, role, [users, identities]);
    const { terms } = context;
    const { steps, succeeds } = encodeSetup(context, [entry]);
    const { rowEffects } = must(steps[0]).run;
    const isOthers = (table: Relation, row: Tuple, column: string): Term =>
      terms.not(namesCaller(context, row.get(columnIndex(table, column))));
    // Code that creates an account gives it an identity too.
    const creates = rowEffects.flatMap(({ table, guard, old }) => (table === users && !old ? guard : []));
    const changes = rowEffects.map(({ table, guard, old, new: row }) => {
      if (row && old && table === users)
        return terms.and(guard, isOthers(users, old, "id"), choosesAny(context, users, CREDENTIALS, old, row));
      if (!row || table !== identities) return FALSE;
      const isChosen = choosesAny(context, identities, LINKS, old, row);
      return terms.and(guard, isOthers(identities, row, "user_id"), isChosen, terms.not(terms.or(...creates)));
    });
    return { context, formula: terms.and(succeeds, terms.or(...changes)) };
  };
  return analysis.intent.callers.roles
    .flatMap((role) =>
      writersOf(analysis, new Set([users.oid, identities.oid]), role).map((entry) => ({ entry, role })),
    )
    .find(({ entry, role }) => {
      if (!mayTakeOver(entry)) return false;
      const found = strangerModel(() => takesOver(entry, role), ordinaryRows(users));
      return found.kind === "satisfiable" || (found.kind === "unknown" && found.cause.kind === "budget");
    })?.entry;
}

/** Holds when a write gives one of the columns a new value that the caller chooses. Any new password counts. */
function choosesAny(
  context: EncodingContext,
  table: Relation,
  columns: readonly string[],
  old: Tuple | null,
  row: Tuple,
): Term {
  const { terms } = context;
  return terms.or(
    ...columns.map((name) => {
      const index = columnIndex(table, name);
      if (index < 0) return FALSE;
      const value = row.get(index);
      const isNew = old ? terms.not(same(context, value, old.get(index))) : TRUE;
      const isKnown = name === "encrypted_password" ? TRUE : comesFromInput(context, value.term);
      return terms.and(terms.not(value.isNull), isNew, isKnown);
    }),
  );
}
