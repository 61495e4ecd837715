/** The expected outcome of a request, when the intent permits it and when it denies it. */
import { tableName } from "../../../schema/catalog/lookup";
import type { Cell } from "../../../verify/checks/types";
import { REST_ROOT } from "../rest";
import type { TableRow, TestCase, TestValues } from "../types";
import { keyValuesOf, type TestDraft } from "./draft";

export type Expectation = Pick<
  TestCase,
  "expectedStatus" | "otherStatuses" | "expectedRows" | "expectedStored" | "expectedAbsent" | "expectedHidden"
>;

export const SUCCESS = { GET: 200, POST: 201, PATCH: 204, DELETE: 204 } as const;
/** A shorter text could be in a response by chance. */
const SHORTEST_SECRET = 5;

/**
 * The two refusal statuses: for a missing privilege or failed policy, and for an error raised by a trigger, function or
 * view.
 */
export function refusalsOf({ caller }: Pick<TestCase, "caller">): [number, number] {
  return [caller.role === "anon" ? 401 : 403, 400];
}

export function bodyOf({ body }: Pick<TestDraft, "body">): TestValues {
  return [body ?? {}].flat()[0] ?? {};
}

export function pickColumns(row: TestValues, keep: (column: string) => boolean): TestValues {
  return Object.fromEntries(Object.entries(row).filter(([column]) => keep(column)));
}

export function whenAllowed({ table, command }: Cell, draft: TestDraft): Expectation {
  const inTable = (row: TestValues): TableRow[] => [{ table: tableName(table), row }];
  const { target, queryParams, method } = draft;
  const key = target ? keyValuesOf(table, target) : {};
  // A merging upsert that inserts nothing answers 200.
  const expectedStatus = method === "POST" && command === "update" ? 200 : SUCCESS[method];
  if (command === "delete") return { expectedStatus, expectedRows: [], expectedAbsent: inTable(key) };
  if (command !== "select")
    return { expectedStatus, expectedRows: [], expectedStored: inTable({ ...key, ...bodyOf(draft) }) };
  const selected = queryParams.select === "*" ? null : queryParams.select?.split(",");
  return { expectedStatus, expectedRows: [pickColumns(target ?? {}, (column) => selected?.includes(column) ?? true)] };
}

/** Any way of refusing will do, as long as nothing is shown and nothing changes. */
export function whenDenied({ table, command }: Cell, draft: TestDraft, isDirect: boolean): Expectation {
  const inTable = (row: TestValues | null): TableRow[] | undefined =>
    row ? [{ table: tableName(table), row }] : undefined;
  const { method, path, target } = draft;
  const refusals = refusalsOf(draft);
  if (!path.startsWith(REST_ROOT)) return { expectedStatus: 400, expectedRows: [] };
  if (!isDirect) {
    const successes = path.startsWith(`${REST_ROOT}rpc/`) ? [200, 204] : [SUCCESS[method]];
    const [expectedStatus = 200, ...otherStatuses] = [...successes, ...refusals];
    const secrets = secretsIn(draft);
    return {
      expectedStatus,
      otherStatuses,
      expectedRows: null,
      ...(command === "insert" ? { expectedAbsent: inTable(draft.stores) } : { expectedStored: inTable(target) }),
      ...(command === "select" && secrets.length > 0 && { expectedHidden: secrets }),
    };
  }
  if (method === "POST") {
    const sent = bodyOf(draft);
    const state = target
      ? { expectedStored: inTable(target) }
      : Object.keys(sent).length > 0 && { expectedAbsent: inTable(sent) };
    return { expectedStatus: refusals[0], otherStatuses: [refusals[1]], expectedRows: [], ...state };
  }
  const expectation = { expectedStatus: SUCCESS[method], otherStatuses: refusals, expectedRows: [] };
  if (command === "select") return expectation;
  if (command === "delete" || !target) return { ...expectation, expectedStored: inTable(target) };
  // A column that the seed leaves to its default is not in the target, and must not take the value that is sent.
  const unseeded = Object.entries(bodyOf(draft)).filter(
    ([column, value]) => !Object.hasOwn(target, column) && value !== null,
  );
  const changed = { ...keyValuesOf(table, target), ...Object.fromEntries(unseeded) };
  return {
    ...expectation,
    expectedStored: inTable(target),
    ...(unseeded.length > 0 && { expectedAbsent: inTable(changed) }),
  };
}

/**
 * For an insert or an update that may succeed, so long as it doesn't store what it sent: in `column`, or else in all its
 * columns. Null where that can't be told from the rows.
 */
export function whenNotStored({ table }: Cell, draft: TestDraft, column: string | null): Expectation | null {
  const { method, target } = draft;
  const sent = bodyOf(draft);
  if (column === null ? target || Object.keys(sent).length === 0 : !Object.hasOwn(sent, column)) return null;
  const row = target
    ? { ...keyValuesOf(table, { ...target, ...sent }), ...pickColumns(sent, (name) => name === column) }
    : sent;
  const [expectedStatus, ...otherStatuses] = [...refusalsOf(draft), SUCCESS[method]];
  return { expectedStatus, otherStatuses, expectedRows: [], expectedAbsent: [{ table: tableName(table), row }] };
}

/** The hidden values of the target that can only have come from it. */
export function secretsIn({ target, hidden, seed, caller, body, queryParams, headers }: TestDraft): string[] {
  const others = [
    seed.filter(({ row }) => row !== target),
    pickColumns(target ?? {}, (column) => !hidden.includes(column)),
  ];
  const known = JSON.stringify([others, caller, body, queryParams, headers]);
  return hidden
    .map((column) => target?.[column])
    .filter((value): value is string | number => ["string", "number"].includes(typeof value))
    .map(String)
    .filter((text) => text.length >= SHORTEST_SECRET && !known.includes(text));
}
