/** From a model of the solver to the rows, the caller and the request of a test. */

import { must } from "../../../core/unreachable";
import { ROW } from "../../../program/ir/types";
import { columnsUsed } from "../../../program/ir/walk";
import { tableName } from "../../../schema/catalog/lookup";
import { permittedColumns } from "../../../schema/catalog/privileges";
import type { Catalog, Oid, Relation } from "../../../schema/catalog/types";
import type { CellCondition } from "../../../verify/checks/condition";
import { aimedRowId, extractRows } from "../../../verify/checks/extract";
import { permits } from "../../../verify/checks/rule";
import { columnIndex, columnOf, storedTable } from "../../../verify/encode/rows";
import { settingsOf } from "../../../verify/encode/session";
import { familyOf } from "../../../verify/encode/types";
import type { Concrete } from "../../../verify/replay/assignment";
import type { Concretizer } from "../../../verify/replay/concretizer";
import { samplesOf } from "../../../verify/replay/samples";
import { orderedSeed, type SeedRow } from "../../../verify/replay/seed";
import { replaySessionOf } from "../../../verify/replay/session";
import { keyColumns, namedValues, sentRows } from "../../../verify/replay/steps";
import { inputParameters, type SymbolicStep } from "../../../verify/routes/step";
import { addressOf, DOWNLOAD_ROOT, METHODS } from "../rest";
import { restName } from "../rest-query";
import type { TableRow, TestCaller, TestRequest, TestValues } from "../types";

/** Keeps generated ids clear of any sequence, on a new or a live database, while fitting in an `integer`. */
export const ID_OFFSET = 2_000_000_000;

/** A test that has no expectation yet. */
export interface TestDraft extends TestRequest {
  readonly caller: TestCaller;
  readonly seed: readonly TableRow[];
  readonly before?: readonly TestRequest[];
  /** The seeded row of the table under test that the request is about. */
  readonly target: TestValues | null;
  /** The target's columns that no `visible` line shows to this caller. */
  readonly hidden: readonly string[];
  /** For an indirect write: the values that the model stores in the columns that the intent judges. */
  readonly stores: TestValues | null;
}

/** Builds a draft from a model. Null if no API request can express it. */
export async function draftOf(question: CellCondition, values: Concretizer): Promise<TestDraft | null> {
  const { context, cell, setup, action } = question;
  const { justification } = values;
  const { table, intent } = cell;
  values.idOffset = ID_OFFSET;
  const { alternative, seed: seeded, target: targetRow } = await extractRows(question, values);
  const targetId = targetRow?.id;
  const aimOf = (step: SymbolicStep): SeedRow["id"] | null => aimedRowId(values, step);
  const aimed = [targetId, aimOf(action), ...setup.map(aimOf)];
  const rows = new Map<SeedRow["id"] | null | undefined, TableRow & { relation: Relation }>();
  for (const row of orderedSeed(context.catalog, seeded)) {
    const all = aimed.includes(row.id) ? await withKey(values, row) : row.values;
    rows.set(row.id, { table: tableName(row.table), relation: row.table, row: await jsonRow(values, row.table, all) });
  }
  const target = rows.get(targetId)?.row ?? null;
  const shown = intent.visible.filter(
    ({ to }) => alternative.target && justification.holds(permits(context, to, alternative.target)),
  );
  const hidden = table.columns
    .filter((_, index) => !shown.some(({ columns }) => columns.includes(index)))
    .map(({ name }) => name);

  const request = await requestOf(values, action, rows.get(aimOf(action) ?? targetId), hidden);
  const earlier: TestRequest[] = [];
  for (const step of setup) {
    const before = await requestOf(values, step, rows.get(aimOf(step)), []);
    if (!before) return null;
    earlier.push(before);
  }
  if (!request || alternative.copiedTo) return null;
  const { session } = await replaySessionOf(values);
  const { "request.headers": headers = "{}", ...given } = session.settings ?? {};
  // A connection can't unset a setting, so an empty string stands for an unset one.
  const unset = [...settingsOf(context).keys()].filter((name) => name.includes(".")).map((name) => [name, ""]);
  const settings = { ...Object.fromEntries(unset), ...given };
  if (Object.keys(settings).some((name) => !name.includes("."))) return null;
  const chosen = Object.entries(JSON.parse(headers)).map(([name, value]) => [name, String(value)]);
  const stored = alternative.effect?.new;
  const guarded = new Set([
    ...columnsUsed(intent.rules.insert.expr, ROW),
    ...intent.protections.flatMap(({ columns }) => columns),
  ]);
  const known = stored ? [...table.columns.keys()].filter((index) => guarded.has(index)) : [];
  const stores = new Map<number, Concrete | null>();
  for (const index of known) stores.set(index, await values.ofValue(must(stored).get(index)));
  return {
    ...request,
    headers: { ...request.headers, ...Object.fromEntries(chosen) },
    caller: {
      role: session.role,
      ...(session.claims && { claims: session.claims }),
      ...(Object.keys(settings).length > 0 && { settings }),
    },
    seed: [...rows.values()].map(({ table: name, row }) => ({ table: name, row })),
    ...(earlier.length > 0 && { before: earlier }),
    target,
    hidden,
    stores: stores.size > 0 ? await jsonRow(values, table, stores) : null,
  };
}

/** A filter must be able to name the row, so its key is not left to a default. */
async function withKey(
  values: Concretizer,
  { table, id, values: given }: SeedRow,
): Promise<Map<number, Concrete | null>> {
  const all = new Map(given);
  const key = keyColumns(table).map((name) => columnIndex(table, name));
  for (const index of key.length === 0 && given.size === 0 ? [0] : key) {
    if (all.has(index) || table.columns[index]?.generated !== false) continue;
    all.set(index, await values.of(storedTable(values.context, table).at(id).get(index).term));
  }
  return new Map([...all].sort(([a], [b]) => a - b));
}

async function jsonRow(
  values: Concretizer,
  relation: Relation,
  row: ReadonlyMap<number, Concrete | null>,
): Promise<TestValues> {
  const entries: [string, unknown][] = [];
  for (const [index, value] of row) {
    const { name, type } = columnOf(relation, index);
    entries.push([name, await jsonOf(values, type, value)]);
  }
  return Object.fromEntries(entries);
}

async function jsonOf(values: Concretizer, type: Oid, value: Concrete | null): Promise<unknown> {
  if (value === null) return null;
  const family = familyOf(values.context.catalog, type);
  if (value.text === undefined && family === "time") {
    const { text } = await values.evaluate(`date_trunc('second', (${value.sql})::timestamptz - now())`);
    if (text) return { $now: text };
  }
  const text = value.text ?? (await values.evaluate(value.sql)).text ?? "";
  if (family === "bool") return text === "t" || text === "true";
  if (family === "number") return String(Number(text)) === text && Number.isFinite(Number(text)) ? Number(text) : text;
  return family === "json" ? JSON.parse(text) : text;
}

/** The columns of a row that tell it from the others, with their values. */
export function keyValuesOf(table: Relation, row: TestValues): TestValues {
  const key = keyColumns(table);
  const isPlain = ([, value]: [string, unknown]): boolean => typeof value !== "object";
  const entries = Object.entries(row).filter(isPlain);
  const keyed = entries.filter(([name]) => key.includes(name));
  return Object.fromEntries(key.length > 0 && keyed.length === key.length ? keyed : entries);
}

export function filterOn(row: TestValues): Record<string, string> {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [restName(name), `eq.${value}`]));
}

/** Gives the target a value in each of these columns, since a test only notices changes to seeded columns. */
export function withSeeded(catalog: Catalog, table: Relation, draft: TestDraft, columns: Iterable<number>): TestDraft {
  if (!draft.target) return draft;
  const samples = [...columns].flatMap((index) => {
    const column = table.columns[index];
    const [sample] = column && !column.generated ? samplesOf(catalog, column.type, column.name, column, 7) : [];
    return column && sample !== undefined ? [[column.name, sample]] : [];
  });
  const target = { ...Object.fromEntries(samples), ...draft.target };
  return {
    ...draft,
    target,
    seed: draft.seed.map((one) => (one.row === draft.target ? { ...one, row: target } : one)),
  };
}

/** A filter brings in the select policies, which would hide a fault in those for the write. */
export function withoutFilter(draft: TestDraft): TestDraft {
  return { ...draft, queryParams: {}, beyondRest: true };
}

async function requestOf(
  values: Concretizer,
  { entry, sent }: SymbolicStep,
  aimed: { relation: Relation; row: TestValues } | undefined,
  hidden: readonly string[],
): Promise<TestRequest | null> {
  const { catalog, caller } = values.context;
  if (entry.kind === "call" && sent.kind === "call") {
    const args: [string, unknown][] = [];
    for (const [index, { name, type }] of inputParameters(entry.routine).entries()) {
      if (!name) return null;
      args.push([name, await jsonOf(values, type, await values.ofValue(must(sent.args[index])))]);
    }
    return { method: "POST", ...addressOf(entry.routine, "POST"), body: Object.fromEntries(args), queryParams: {} };
  }
  if (entry.kind === "download") return aimed ? downloadOf(aimed.row) : null;
  if (entry.kind !== "statement") return null;
  const { relation, command } = entry;
  const method = METHODS[command];
  const reach = relation.partitionBound !== null && { beyondRest: true };
  const base = { method, ...addressOf(relation, method), body: null, queryParams: {}, ...reach };
  if (sent.kind === "insert") {
    const [row, ...more] = sentRows(values, sent);
    return row && more.length === 0
      ? { ...base, body: await jsonRow(values, relation, await namedValues(values, row)) }
      : null;
  }
  if (relation.view && command === "select") return base;
  const key = Object.entries(aimed ? keyValuesOf(aimed.relation, aimed.row) : {}).filter(
    ([name]) => columnIndex(relation, name) >= 0,
  );
  if (key.length === 0) return null;
  const queryParams = filterOn(Object.fromEntries(key));
  if (command === "delete") return { ...base, queryParams };
  if (sent.kind === "change")
    return { ...base, queryParams, body: await jsonRow(values, relation, await namedValues(values, sent.columns)) };

  const readable = permittedColumns(catalog, caller, relation, "select").map((index) => columnOf(relation, index).name);
  const choices = [hidden.filter((name) => readable.includes(name)), hidden];
  const isWhole = choices[0]?.length === relation.columns.length;
  const select = isWhole ? "*" : (choices.find((names) => names.length > 0) ?? readable).map(restName).join(",");
  return { ...base, queryParams: { select: select || "*", ...queryParams } };
}

export function downloadOf({ bucket_id, name }: TestValues): TestRequest {
  const path = `${bucket_id}/${name}`.split("/").map(encodeURIComponent).join("/");
  return { method: "GET", path: DOWNLOAD_ROOT + path, body: null, queryParams: {}, headers: {} };
}
