/** Which of an attack's steps Supabase's APIs can express. */
import type { WitnessAction, WitnessColumn, WitnessStep } from "../../core/types";

/** The message says why the API can't express the attack. */
export class Unsendable extends Error {}

/** A statement on a table or view. */
export type TableAction = Exclude<WitnessAction, { kind: "call" | "download" }>;

/** The step's action. Throws `Unsendable` if it uses SQL that no API request can express. */
export function sendableAction({ action }: WitnessStep): WitnessAction {
  if (!action) throw new Unsendable("This report has the attack only as SQL. Check the schema again to get the call.");
  if (action.kind === "download") return action;
  if (action.kind === "call") {
    if (action.form === "procedure")
      throw new Unsendable("The attack calls a procedure, and the REST API serves only functions.");
    if (action.args.length > 0)
      throw new Unsendable("The attack passes a function's arguments by position, and the REST API needs their names.");
    return action;
  }
  if (action.kind === "insert" && action.overrides_identity)
    throw new Unsendable(
      "The attack sets an identity column with OVERRIDING SYSTEM VALUE, which the REST API can't send.",
    );
  if (!isPlain(action))
    throw new Unsendable("The attack needs SQL of its own, and the REST API takes only plain values and filters.");
  return action;
}

function isPlain(action: TableAction): boolean {
  if (action.kind === "select" && action.columns?.length === 0) return false;
  const written = action.kind === "insert" ? action.rows.flat() : action.kind === "update" ? action.set : [];
  const filter = action.kind === "insert" ? [] : action.where;
  // `= null` matches no row, and the API has no filter for that.
  return (
    [...written, ...filter].every(({ kind }) => kind !== "expression") && filter.every(({ kind }) => kind !== "null")
  );
}

/** The filter of an UPDATE or DELETE. Throws if there is none. */
export function requiredFilter(filter: readonly WitnessColumn[]): readonly WitnessColumn[] {
  if (filter.length > 0) return filter;
  throw new Unsendable(
    "The attack is a write with no WHERE clause, which Supabase's API refuses, also inside a function. It takes a direct connection or plain PostgREST.",
  );
}
