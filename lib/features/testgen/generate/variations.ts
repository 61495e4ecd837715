/** Cases that send the rows of another case in another way: as an upsert, against a constraint, or by another route. */

import { SQLSTATE } from "../../../core/sql/sqlstate";
import { COMMANDS, type Command } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { code } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { ROW } from "../../../program/ir/types";
import { columnsUsed } from "../../../program/ir/walk";
import { callOf, nameOf } from "../../../schema/catalog/display-names";
import { appRoutines, isFiles, tableName } from "../../../schema/catalog/lookup";
import type { Relation, Routine } from "../../../schema/catalog/types";
import type { Term } from "../../../smt/types";
import { columnIndex, columnOf } from "../../../verify/encode/rows";
import { familyOf } from "../../../verify/encode/types";
import { constant, same } from "../../../verify/encode/value";
import { samplesOf } from "../../../verify/replay/samples";
import { seedSql } from "../../../verify/replay/seed";
import { keyColumns } from "../../../verify/replay/steps";
import { inputParameters } from "../../../verify/routes/step";
import { isDenied, isPermitted, judge } from "../judge";
import { addressOf, isServed } from "../rest";
import type { TestValues } from "../types";
import { matchSql, storedRow } from "../values";
import type { CaseCandidate, Cases } from "./cases";
import { type SymbolicStatement, viewCondition } from "./conditions";
import { downloadOf, keyValuesOf, type TestDraft } from "./draft";
import { bodyOf, secretsIn } from "./expectation";
import type { BuiltTest } from "./test-builder";

const MAX_OF_A_CONSTRAINT = 3;
const MAX_ROUTES = 6;
const ABSENT_KEYS: Readonly<Record<string, unknown>> = {
  uuid: "dddddddd-dddd-4ddd-8ddd-dddddddddddd",
  number: 32_123,
  text: "no-such-key",
};
const ODD_VALUES: Readonly<Record<string, readonly unknown[]>> = { text: ["not-allowed", ""], number: [-1, 32_123] };

export function* upserts(cases: Cases): Generator<CaseCandidate> {
  const { builder, table } = cases;
  const key = keyColumns(table);
  if (!table.uniqueKeys[0]?.primary) return;
  const asUpsert = (made: BuiltTest | null): TestDraft | null => {
    const target = made?.draft.target;
    if (!made || !target || key.some((column) => Object.hasOwn(bodyOf(made.draft), column))) return null;
    const headers = { ...made.draft.headers, Prefer: "resolution=merge-duplicates" };
    return {
      ...made.draft,
      method: "POST",
      headers,
      queryParams: {},
      beyondRest: undefined,
      body: { ...target, ...bodyOf(made.draft) },
    };
  };
  yield async () => {
    const draft = asUpsert(await cases.plainlyAllowed("update"));
    if (!draft) return null;
    const label = cases.label({ command: "update", name: "upsert", when: "by an upsert" }, draft.caller.role, true);
    const made = await builder.allowed(label, draft, false);
    // Postgres holds an upsert to the insert policies too, so the insert rule must permit the row.
    const { Prefer: _, ...headers } = draft.headers;
    const seed = draft.seed.filter(({ row }) => row !== draft.target);
    return made && isPermitted(await judge(cases.analysis, { ...made.test, headers, seed }, false)) ? made : null;
  };
  yield async () => {
    const takeover = cases.intent.ownership ? await cases.known("update", "takeover") : null;
    const draft = asUpsert(takeover) ?? asUpsert(await cases.plainlyDenied("update"));
    const situation = { command: "update", name: "upsert", when: "against the rule by an upsert" } as const;
    return draft && builder.denied(cases.label(situation, draft.caller.role, false), draft);
  };
}

/** Cases that violate a constraint. The intent says nothing about them, but a policy may rely on the constraint. */
export function* constraintViolations(cases: Cases): Generator<CaseCandidate> {
  const { builder, table, analysis } = cases;
  const { catalog, program } = analysis.schema;
  const breaking =
    (when: string, sqlState: string, changes: readonly ((draft: TestDraft) => Partial<TestDraft>)[]): CaseCandidate =>
    async () => {
      const base = await cases.plainlyAllowed("insert");
      if (!base || base.test.todo) return null;
      const label = cases.label(
        { command: "insert", name: when, when, priority: "low" },
        base.draft.caller.role,
        false,
      );
      for (const change of changes) {
        const made = await builder.invalid(label, { ...base.draft, ...change(base.draft) }, sqlState);
        if (made) return made;
      }
      return null;
    };
  const sending = (index: number, value: unknown) => (draft: TestDraft) => ({
    body: { ...bodyOf(draft), [columnOf(table, index).name]: value },
  });
  const named = (index: number): string => code(columnOf(table, index).name);
  const family = (index: number): string => familyOf(catalog, columnOf(table, index).type);
  const isKey = (index: number): boolean =>
    [...table.uniqueKeys, ...table.foreignKeys].some(({ columns }) => columns.includes(index));
  const checked = (program.relations.get(table.oid)?.checks ?? [])
    .flatMap((check) => [...columnsUsed(check, ROW)])
    .filter((index) => index >= 0);

  const required = [...new Set([...checked, ...table.columns.keys()])].filter(
    (index) => columnOf(table, index).notNull && !isKey(index),
  );
  for (const index of required.slice(0, MAX_OF_A_CONSTRAINT))
    yield breaking(`with NULL as ${named(index)}`, SQLSTATE.NOT_NULL_VIOLATION, [sending(index, null)]);
  for (const index of [...new Set(checked)].slice(0, MAX_OF_A_CONSTRAINT)) {
    const odd = (ODD_VALUES[family(index)] ?? []).map((value) => sending(index, value));
    yield breaking(`whose ${named(index)} fails a check`, SQLSTATE.CHECK_VIOLATION, odd);
  }
  for (const [index = 0] of table.foreignKeys.map(({ columns }) => columns).slice(0, MAX_OF_A_CONSTRAINT))
    yield breaking(`whose ${named(index)} refers to no row`, SQLSTATE.FOREIGN_KEY_VIOLATION, [
      sending(index, ABSENT_KEYS[family(index)] ?? null),
    ]);
  const withKey = (draft: TestDraft): TestValues => ({
    ...Object.fromEntries(keyColumns(table).map((name) => [name, ABSENT_KEYS[family(columnIndex(table, name))]])),
    ...bodyOf(draft),
  });
  if (table.uniqueKeys.length > 0) {
    const repeated = (draft: TestDraft): Partial<TestDraft> => ({
      body: withKey(draft),
      seed: [...draft.seed, { table: tableName(table), row: withKey(draft) }],
    });
    yield breaking("with a key that is taken", SQLSTATE.UNIQUE_VIOLATION, [repeated]);
  }
}

/** Views, functions and Storage, each aimed at a row that the rule denies. Those that the intent trusts are left out. */
export function* otherRoutes(cases: Cases): Generator<CaseCandidate> {
  const { analysis, table, builder } = cases;
  const { catalog, program, effects, trusted, exposed, platform } = analysis.schema;
  // A view that callers can't read today is tested too, so that a later grant shows.
  const views = [...catalog.relations.values()].filter(({ oid, origin }) => {
    const query = origin === "app" && !trusted.has(oid) ? program.relations.get(oid)?.view : null;
    return query && effects.of(query).reads.has(table.oid);
  });
  for (const view of views.slice(0, MAX_ROUTES)) {
    const when = `against the rule through ${code(nameOf(view))}`;
    for (const role of cases.roles) {
      const label = cases.label({ command: "select", name: when, when }, role, false);
      yield () =>
        builder.solve(
          () => viewCondition(analysis, cases.cell("select"), role, view),
          async (draft) => (secretsIn(draft).length > 0 ? builder.indirect(label, draft) : null),
        );
    }
    for (const command of view.view?.writable ?? []) yield () => throughView(cases, command, view);
  }
  if (table.kind === "partitioned") for (const command of COMMANDS) yield () => throughPartition(cases, command);

  // A function that callers can't execute today is tested too, so that a later grant shows.
  const routines = appRoutines(catalog).filter(
    (routine) =>
      isServed(routine) && !trusted.has(routine.oid) && (platform !== "supabase" || exposed.has(routine.schema)),
  );
  const calls = routines.flatMap((routine) => {
    const { reads, writes } = effects.ofRoutine(routine.oid);
    const written = writes.get(table.oid);
    const gives = reads.has(table.oid) && familyOf(catalog, routine.returnType) !== "bool";
    const command: Command | null = written?.delete
      ? "delete"
      : written?.update.size
        ? "update"
        : gives && !written
          ? "select"
          : null;
    return command && routine.securityDefiner ? [{ routine, command }] : [];
  });
  for (const { routine, command } of calls.slice(0, MAX_ROUTES))
    for (const role of cases.roles) yield () => throughFunction(cases, command, routine, role);

  for (const { id } of isFiles(table) ? catalog.buckets.slice(0, MAX_ROUTES) : []) yield () => download(cases, id);
}

async function download(cases: Cases, bucket: string): Promise<BuiltTest | null> {
  const when = `in the bucket ${code(bucket)}`;
  const want = (scene: SymbolicStatement): Term => {
    const { context, old } = scene;
    const held = must(old).get(columnIndex(cases.table, "bucket_id"));
    return context.terms.and(cases.isDenied(scene), same(context, held, constant(context, held.type, bucket)));
  };
  const base = await cases.denied({ command: "select", name: when, when, role: "anon", want });
  const label = cases.label(
    { command: "select", name: `download ${bucket}`, access: "download files by their address", when },
    "anon",
    false,
  );
  return base?.draft.target ? cases.builder.indirect(label, { ...base.draft, ...downloadOf(base.draft.target) }) : null;
}

async function throughView(cases: Cases, command: Command, view: Relation): Promise<BuiltTest | null> {
  const base = await cases.plainlyDenied(command);
  if (!base) return null;
  const { draft } = base;
  const named = [...Object.keys(bodyOf(draft)), ...Object.keys(draft.queryParams)];
  if (named.some((name) => columnIndex(view, name) < 0)) return null;
  const when = `against the rule through ${code(nameOf(view))}`;
  const { path, headers } = addressOf(view, draft.method);
  const own = Object.entries(draft.headers).filter(([name]) => !name.endsWith("-Profile"));
  const moved = { ...draft, path, headers: { ...Object.fromEntries(own), ...headers }, stores: bodyOf(draft) };
  return cases.builder.indirect(cases.label({ command, name: when, when }, draft.caller.role, false), moved);
}

/** A partition has policies and grants of its own, which apply when a statement names it. */
async function throughPartition(cases: Cases, command: Command): Promise<BuiltTest | null> {
  const { analysis, table, builder } = cases;
  const { catalog } = analysis.schema;
  const draft = (await cases.plainlyDenied(command))?.draft;
  if (!draft?.target) return null;
  const seed = seedSql(
    catalog,
    draft.seed.map((row) => storedRow(catalog, row)),
    [],
  );
  const target = matchSql(catalog, { table: tableName(table), row: keyValuesOf(table, draft.target) });
  const found = await analysis.db.trial(`${seed.join("\n")} ${target.replace("select", "select tableoid")}`);
  const partition = found.ok ? catalog.relations.get(Number(found.rows[0]?.tableoid)) : undefined;
  if (!partition) return null;
  const situation = {
    command,
    name: "partition",
    when: `against the rule in the partition ${code(nameOf(partition))}`,
  };
  const moved = { ...draft, ...addressOf(partition, draft.method), beyondRest: true };
  return builder.refused(cases.label(situation, draft.caller.role, false), moved);
}

async function throughFunction(
  cases: Cases,
  command: Command,
  routine: Routine,
  role: string,
): Promise<BuiltTest | null> {
  const { analysis, table, builder } = cases;
  const { catalog } = analysis.schema;
  const base = await cases.plainlyDenied(command, role === cases.roles[0] ? undefined : role);
  const target = base?.draft.target;
  if (!base || !target || !isDenied(await judge(analysis, base.test, false))) return null;
  const key = keyColumns(table);
  const args: [string, unknown][] = [];
  for (const { name, type } of inputParameters(routine)) {
    if (!name) return null;
    const words = name.toLowerCase().split("_");
    const likeness = (column: string): number =>
      2 *
        column
          .toLowerCase()
          .split("_")
          .filter((word) => word !== "id" && words.includes(word)).length +
      Number(key.includes(column));
    // Ids name the victim's row. Any other value should differ from what the row holds.
    const [alike] = table.columns
      .filter(
        (column) => familyOf(catalog, column.type) === familyOf(catalog, type) && Object.hasOwn(target, column.name),
      )
      .filter((column) => key.includes(column.name) || familyOf(catalog, type) === "uuid")
      .sort((a, b) => likeness(b.name) - likeness(a.name));
    args.push([name, alike ? target[alike.name] : (samplesOf(catalog, type, name, undefined, 7)[0] ?? null)]);
  }
  const draft: TestDraft = {
    ...base.draft,
    method: "POST",
    ...addressOf(routine, "POST"),
    queryParams: {},
    body: Object.fromEntries(args),
  };
  if (command === "select" && secretsIn(draft).length === 0) return null;
  const access = `${VERBS[command]} ${rowsNoun(table)} against the rule by calling ${code(callOf(routine))}`;
  return builder.indirect(
    cases.label({ command, name: `call ${nameOf(routine)}`, access }, draft.caller.role, false),
    draft,
  );
}
