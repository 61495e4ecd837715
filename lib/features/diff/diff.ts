import { qualifiedName } from "../../core/sql/quote";
import { COMMANDS } from "../../core/types";
import { Direction, type Excesses } from "../../diagnose/changes/direction";
import { Shortfall } from "../../diagnose/changes/incomplete";
import { SERVICE_KEY } from "../../diagnose/report";
import { isTable } from "../../program/intent/names";
import { tableName } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import type { EngineContext } from "../../schema/engine-context";
import type { Analysis } from "../../verify/checks/types";
import { sideOf } from "../../verify/compare/side";
import type { Access, CellDiff, Change, DiffAnswer, DiffReport, DiffRequest } from "../../verify/compare/types";
import { prepareVersions, type Versions } from "./prepare";

const ASSUMPTIONS = [
  "The SQL that was given is the whole of each schema, and a table or column is the same one only under the same name.",
  "Both databases hold the same rows, which may be any. Rows that the SQL itself inserts are not compared, but buckets are.",
  "Callers send SELECT, INSERT, UPDATE, DELETE and function calls, one at a time, and no DDL, TRUNCATE or SET.",
  "A new view or function is compared column by column. It may link columns that callers could only read apart before.",
  "Callers' settings are the same on both sides, whatever functions there are to change them.",
  "A statement that writes many rows counts as that many statements, each aimed at one row.",
  "A statement that a policy admits counts as allowed, even if some part of that policy happens to raise an error.",
  "Error messages, key collisions, timing, yes/no functions and aggregates may reveal things. They are not compared.",
];
const POSTGRES_SCHEMA = /^(pg_|information_schema$)/;
const NO_CALLERS = "No role that callers act as was found. Name one under [@callers] in the intent.";

/** A table's name, with the relation of that name in each schema. */
interface Table {
  readonly name: string;
  old?: Relation;
  new?: Relation;
}

/** Says for each table and command whether access is the same, narrower or wider in the new schema. */
export async function diffSchemas(engineContext: EngineContext, request: DiffRequest): Promise<DiffReport> {
  const versions = await prepareVersions(engineContext, request);
  const { old, new: current } = versions;
  if (!old.analysis || !current.analysis) return reportOf(versions, [], []);

  const tables = tablesOf(old.analysis, current.analysis, [
    ...old.loaded.missingTables,
    ...current.loaded.missingTables,
  ]);
  const progress = { done: 0, total: tables.length * COMMANDS.length };
  const [before, after] = [
    await sideOf({ ...old.analysis, progress }),
    await sideOf({ ...current.analysis, progress }),
  ];
  const [wider, narrower] = [new Direction("wider", after, before), new Direction("narrower", before, after)];
  const shortfalls = {
    old: new Shortfall(old.analysis, old.loaded),
    new: new Shortfall(current.analysis, current.loaded),
  };
  const hasCallers = [before, after].some(({ analysis }) => analysis.intent.callers.roles.length > 0);

  const results: CellDiff[] = [];
  const changes: Change[] = [];
  for (const table of tables) {
    // The tables of the platform and of extensions, such as Vault's, matter only where the app opens them.
    const isBestEffort =
      [table.old, table.new].some((one) => one?.origin === "system") ||
      [table.old, table.new].every((one) => one?.origin === "platform" && one.policies.length === 0);
    for (const command of COMMANDS) {
      const gained = await wider.excessesIn(table.new, command, isBestEffort);
      const lost = await narrower.excessesIn(table.old, command, isBestEffort);
      progress.done++;
      if (isBestEffort && gained.answer === "no" && lost.answer === "no") continue;
      const inOld = shortfalls.old.about(table.name, table.old ? narrower.cellOf(table.old, command) : null);
      const inNew = shortfalls.new.about(table.name, table.new ? wider.cellOf(table.new, command) : null);
      const gap = inOld ? `In the old schema: ${inOld}` : inNew && `In the new schema: ${inNew}`;
      const change = table.old && !table.new ? "dropped" : table.new && !table.old ? "added" : null;
      results.push({
        table: table.name,
        command,
        table_change: change,
        ...judged(gained, lost, hasCallers ? gap : NO_CALLERS),
      });
      changes.push(...gained.changes, ...lost.changes);
    }
  }
  return reportOf(versions, results, changes);
}

function tablesOf(old: Analysis, current: Analysis, missing: readonly string[]): Table[] {
  const tables = new Map<string, Table>();
  for (const [side, { schema }] of [["new", current] as const, ["old", old] as const]) {
    for (const relation of schema.catalog.relations.values()) {
      if (!isTable(relation) || relation.partitionBound !== null || POSTGRES_SCHEMA.test(relation.schema)) continue;
      const key = qualifiedName(relation);
      tables.set(key, { name: tableName(relation), ...tables.get(key), [side]: relation });
    }
  }
  const loaded = [...tables.values()];
  const isOwn = (table: Table): boolean => (table.new ?? table.old)?.origin === "app";
  const unloaded = [...new Set(missing)].filter((name) => !loaded.some((table) => table.name === name));
  return [...loaded.filter(isOwn), ...loaded.filter((table) => !isOwn(table)), ...unloaded.map((name) => ({ name }))];
}

/** A replayed example holds even if statements failed to load. A proof does not. */
function judged(
  gained: Excesses,
  lost: Excesses,
  gap: string | null,
): Omit<CellDiff, "table" | "command" | "table_change"> {
  const sure = ({ answer }: Excesses): DiffAnswer => (gap && answer === "no" ? "unknown" : answer);
  const [widens, narrows] = [sure(gained), sure(lost)];
  const open = gained.open ?? lost.open;
  return {
    access: accessOf(widens, narrows),
    widens,
    narrows,
    reason: gap ? "incomplete-schema" : (open?.reason ?? null),
    detail: gap ?? open?.detail ?? null,
  };
}

function accessOf(widens: DiffAnswer, narrows: DiffAnswer): Access {
  if (widens === "yes") return narrows === "yes" ? "both" : "wider";
  if (widens === "unknown" || narrows === "unknown") return "unknown";
  return narrows === "yes" ? "narrower" : "same";
}

function reportOf(versions: Versions, results: readonly CellDiff[], changes: readonly Change[]): DiffReport {
  const { platform } = versions.new.loaded;
  const count = (access: Access): number => results.filter((result) => result.access === access).length;
  const assumptions = [
    ...ASSUMPTIONS,
    ...(platform === "supabase" ? [SERVICE_KEY] : []),
    "Superusers and roles that are not callers were not compared.",
    ...versions.old.loaded.assumptions,
    ...versions.new.loaded.assumptions,
  ];
  return {
    version: 1,
    ok: results.length > 0 && results.every(({ widens, reason }) => widens !== "yes" && reason !== "incomplete-schema"),
    platform,
    counts: {
      same: count("same"),
      narrower: count("narrower"),
      wider: count("wider"),
      both: count("both"),
      unknown: count("unknown"),
    },
    results,
    changes: changes.toSorted((a, b) => Number(a.direction === "narrower") - Number(b.direction === "narrower")),
    diagnostics: { old: versions.old.diagnostics, new: versions.new.diagnostics },
    assumptions: results.length > 0 ? [...new Set(assumptions)] : [],
  };
}
