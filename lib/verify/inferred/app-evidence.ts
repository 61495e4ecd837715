/** What the app's calls say about whether some access is meant. They decide between a problem and a question, and close no route. */

import { commandOfCall, sendsUserId } from "../../program/calls/access";
import type { AppCall, SentField, TableCall } from "../../program/calls/types";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { bucketKind, namesPowerfulRole } from "../../program/vocabulary/values";
import type { Relation } from "../../schema/catalog/types";
import type { Analysis } from "../checks/types";
import { columnIndex, columnOf } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";

function callsOn({ app }: Analysis, table: Relation): TableCall[] {
  return (app?.calls ?? []).filter(
    (call): call is TableCall => call.kind === "table" && call.schema === table.schema && call.name === table.name,
  );
}

function literalsIn(fields: readonly SentField[], column: string): string[] {
  return fields.flatMap(({ name, value }) =>
    name === column && value.kind === "literal" ? value.values.map(String) : [],
  );
}

export interface ServerUse {
  readonly call: TableCall;
  /** For a status: the values that the server looks for. */
  readonly states: readonly string[];
}

/**
 * Server code that acts on a gating column: it tests a flag or a role, or picks the rows in a state such as `paid`. A
 * value that the app has users set on their own rows is theirs to set.
 */
export function serverUseOf(analysis: Analysis, table: Relation, column: number): ServerUse | null {
  const { name } = columnOf(table, column);
  const kind = columnKind(analysis.schema.catalog, table, column);
  const isFlag = kind === "privilege" || kind === "approval" || kind === "entitlement";
  if (!isFlag && kind !== "workflow" && kind !== "payment") return null;
  const calls = callsOn(analysis, table);
  const ownFields = calls.flatMap((call) =>
    call.key === "user" && sendsUserId(call) ? (call.payload?.fields ?? []) : [],
  );
  const ownStates = literalsIn(ownFields, name);
  for (const call of calls.filter(({ side }) => side === "server")) {
    const wanted = literalsIn(
      call.filters.filter(({ operator }) => operator === "eq"),
      name,
    );
    // `active` is as often the owner's own switch as someone else's decision.
    const isGranted = (state: string): boolean =>
      parseName(state === "true" ? name : state).mentions("approved", "paid");
    const states = wanted.filter((state) => isGranted(state) && !ownStates.includes(state));
    if (states.length > 0) return { call, states };
    const isTested = call.filters.some((filter) => filter.name === name) || call.select?.columns.includes(name);
    if (isFlag && isTested) return { call, states: [] };
  }
  return null;
}

/** A Join button: a function named for joining, in which users add themselves to a table in no powerful role. */
export function joinButtonOf(analysis: Analysis, table: Relation): TableCall | undefined {
  const isOrdinary = ({ name, value }: SentField): boolean =>
    columnIndex(table, name) < 0 ||
    columnKind(analysis.schema.catalog, table, columnIndex(table, name)) !== "privilege" ||
    (value.kind === "literal" &&
      !value.values.some((one) => namesPowerfulRole(one === true ? name : String(one ?? "")) && one !== false));
  return callsOn(analysis, table).find(
    (call) =>
      call.key === "user" &&
      commandOfCall(call) === "insert" &&
      sendsUserId(call) &&
      call.within.some((name) => parseName(name).mentions("joining")) &&
      call.payload?.fields.every(isOrdinary),
  );
}

/** A call that signs URLs for a bucket of which the app never takes a public URL. */
export function signingCallOf({ app }: Analysis, bucket: string): AppCall | undefined {
  const calls = (app?.calls ?? []).filter(({ kind, name }) => kind === "storage" && name === bucket);
  return calls.some(({ method }) => method === "getPublicUrl")
    ? undefined
    : calls.find(({ method }) => method.startsWith("createSignedUrl"));
}

/** What a bucket is for: by its name, or where that says nothing, by how the app links to its files. */
export function bucketPurpose(analysis: Analysis, bucket: string): ReturnType<typeof bucketKind> {
  return bucketKind(bucket) ?? (signingCallOf(analysis, bucket) ? "private" : null);
}

/** The server's insert into a table that no code adds to with a user's rights. Every call must have been read. */
export function serverOnlyInsertOf(analysis: Analysis, table: Relation): TableCall | undefined {
  const { app, routes, schema } = analysis;
  const isWhole =
    app?.unreadCalls.length === 0 && app.skippedFiles.length === 0 && app.calls.some(({ side }) => side === "browser");
  const inserts = isWhole ? callsOn(analysis, table).filter((call) => commandOfCall(call) === "insert") : [];
  if (inserts.length === 0 || inserts.some(({ key }) => key !== "service")) return undefined;
  // A trigger, a view or an invoker function may need the policy.
  const needsNoPolicy = (entry: EntryPoint): boolean =>
    isDirect(schema, entry, table, "insert") || (entry.kind === "call" && entry.routine.securityDefiner);
  return routes.to(table, "insert").every(needsNoPolicy) ? inserts[0] : undefined;
}
