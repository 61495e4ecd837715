import type { Witness, WitnessRow } from "../../core/types";
import { must } from "../../core/unreachable";
import { tableName } from "../../schema/catalog/lookup";
import { columnOf } from "../encode/rows";
import type { Concretizer } from "./concretizer";
import type { ReplayGoal } from "./judge";
import type { SeedRow } from "./seed";

type JsonRow = Readonly<Record<string, unknown>>;
const MAX_RETURNED_ROWS = 5;

export function seededRow({ table, values }: SeedRow): WitnessRow {
  return Object.fromEntries(
    [...values].map(([index, value]) => [columnOf(table, index).name, value && (value.text ?? value.sql)]),
  );
}

function returnedRow(row: JsonRow, keep: (column: string) => boolean): WitnessRow {
  const text = (value: unknown): string | null =>
    value === null ? null : typeof value === "string" ? value : JSON.stringify(value);
  return Object.fromEntries(
    Object.entries(row)
      .filter(([column]) => keep(column))
      .map(([column, value]) => [column, text(value)]),
  );
}

/** The attack as a report shows it. `answer` is the JSON that the script's last notice gave. */
export async function witnessOf(
  values: Concretizer,
  replayGoal: ReplayGoal,
  seed: readonly SeedRow[],
  target: SeedRow | null,
  answer: string,
  precondition: string | null,
  refusal: string | null,
): Promise<Witness> {
  const { table, caller, goal } = replayGoal;
  const steps = [...replayGoal.setup, ...replayGoal.steps];
  const last = must(steps.at(-1));
  const parsed = JSON.parse(answer) as JsonRow[] | { count: number; rows: JsonRow[] };
  const targetRow = target && seededRow(target);

  let returned: Witness["returned"];
  if (Array.isArray(parsed)) {
    const status = goal.kind === "download" ? "200 OK" : last.showsError ? "ERROR" : `SELECT ${parsed.length}`;
    returned = { status, rows: parsed.slice(0, MAX_RETURNED_ROWS).map((row) => returnedRow(row, () => true)) };
  } else {
    // Generated ids and times would differ from run to run.
    const isDeterministic = (name: string): boolean => {
      const column = table.columns.find((other) => other.name === name);
      const isGenerated =
        column?.identity ||
        /\(|CURRENT_|LOCALTIME/.test(column?.default?.sql.replace(/auth\.uid\(\)|::[\w ]+\([\d,]+\)/g, "") ?? "");
      return last.columns.includes(name) || (targetRow ? name in targetRow : !isGenerated);
    };
    const order = table.columns.map(({ name }) => name);
    const inOrder = (row: JsonRow): JsonRow => Object.fromEntries(order.map((name) => [name, row[name] ?? null]));
    const command = must(last.action).kind.toUpperCase();
    const status = last.isQuery
      ? "SELECT 1"
      : `${command}${command === "INSERT" ? " 0" : ""}${command === "CALL" ? "" : ` ${parsed.count}`}`;
    returned = {
      status,
      rows: parsed.rows.slice(0, MAX_RETURNED_ROWS).map((row) => returnedRow(inOrder(row), isDeterministic)),
    };
  }
  if (goal.kind === "read")
    returned = {
      ...returned,
      rows: returned.rows.map((row) => Object.fromEntries(goal.columns.map((name) => [name, row[name] ?? null]))),
    };

  const people: Record<string, string> = {};
  for (const [index, user] of values.users.entries())
    people[await values.textOf(user)] = index === 0 ? "victim" : `user ${index + 2}`;
  for (const { sender } of steps) {
    const id = sender?.session.claims?.sub;
    if (typeof id === "string") people[id] ??= "other user";
  }
  const sub = caller.session.claims?.sub;
  if (typeof sub === "string") people[sub] = "attacker";
  return {
    session: caller.session,
    row: targetRow ?? returned.rows[0] ?? {},
    query: last.sql,
    effect: "",
    precondition,
    seed: seed.map((row) => ({ table: tableName(row.table), row: seededRow(row), target: row === target })),
    steps: steps.map(({ sql, action, sender, refresh, refreshViews }) => ({
      description: "",
      query: sql,
      action,
      ...(sender && { session: sender.session }),
      ...(refreshViews?.length && { refreshes_views: true }),
      ...(refresh && { refreshes_token: true }),
    })),
    returned:
      refusal === null
        ? returned
        : { status: refusal === "no rows" ? returned.status.replace(/\d+$/, "0") : `ERROR: ${refusal}`, rows: [] },
    people,
  };
}
