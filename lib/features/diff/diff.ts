import { groupsOf } from "../../core/collections";
import { qualifiedName } from "../../core/sql/quote";
import { COMMANDS } from "../../core/types";
import { Direction, type Excesses } from "../../diagnose/changes/direction";
import { harmFilters } from "../../diagnose/changes/harm";
import { Shortfall } from "../../diagnose/changes/incomplete";
import type { DeclaredSchema } from "../../diagnose/changes/loosened";
import { loosenedIntent } from "../../diagnose/changes/loosened";
import { SERVICE_KEY } from "../../diagnose/report";
import { isTable } from "../../program/intent/names";
import { resolveIntent } from "../../program/intent/resolve";
import { tableName } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import type { EngineContext } from "../../schema/engine-context";
import type { Analysis } from "../../verify/checks/types";
import { sideOf } from "../../verify/compare/side";
import type {
  Access,
  CellDiff,
  Change,
  DiffAnswer,
  DiffReport,
  DiffRequest,
  Harm,
  HarmKind,
  Loosening,
} from "../../verify/compare/types";
import { newEscalations } from "./escalations";
import { prepareVersions, type Versions } from "./prepare";

const ASSUMPTIONS = [
  "The SQL that was given is the whole of each schema, and a table or column is the same one only under the same name.",
  "Both databases hold the same rows, which may be any. Rows that the SQL itself inserts are not compared, but buckets are.",
  "Callers send SELECT, INSERT, UPDATE, DELETE and function calls, one at a time, and no DDL, TRUNCATE or SET.",
  "A new view or function is compared column by column. It may link columns that callers could only read apart before.",
  "Callers' settings are the same on both sides, whatever functions there are to change them.",
  "A statement that writes many rows counts as that many statements, each aimed at one row.",
  "A statement that a policy admits counts as allowed, even if some part of that policy happens to raise an error.",
  "Postgres's own error messages, key collisions, timing, yes/no functions, counts and sums may reveal things. They are not compared.",
];
const HARM_ORDER: readonly HarmKind[] = ["secret", "escalation", "personal", "rows"];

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
  if (!old.analysis || !current.analysis)
    return reportOf(versions, { results: [], changes: [], harms: [], loosened: [] });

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
  const harms: Harm[] = [];
  for (const table of tables) {
    // The tables of the platform and of extensions, such as Vault's, matter only where the app opens them.
    const isBestEffort =
      [table.old, table.new].some((one) => one?.origin === "system") ||
      [table.old, table.new].every((one) => one?.origin === "platform" && one.policies.length === 0);
    for (const command of COMMANDS) {
      const gained = await wider.excessesIn(table.new, command, isBestEffort);
      const lost = await narrower.excessesIn(table.old, command, isBestEffort);
      const harm =
        table.new && gained.answer !== "no"
          ? await wider.harmIn(
              table.new,
              command,
              await harmFilters(old.analysis, current.analysis, table.new, command),
              isBestEffort,
            )
          : "no";
      if (typeof harm === "object") harms.push(harm);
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
        ...judged(gained, lost, typeof harm === "object" ? "yes" : harm, hasCallers ? gap : NO_CALLERS),
      });
      changes.push(...gained.changes, ...lost.changes);
    }
  }
  harms.push(...(await newEscalations(versions, request, results, engineContext.supervision)));
  const isHarmed = ({ table, command }: CellDiff): boolean =>
    harms.some((harm) => harm.table === table && harm.command === command);
  return reportOf(versions, {
    results: results.map((cell) => (isHarmed(cell) ? { ...cell, harms: "yes" } : cell)),
    changes,
    harms: groupsOf(harms, ({ table, command }) => `${command} ${table}`).map(([first]) => first),
    loosened: await loosenedIn(versions, request),
  });
}

/** An intent that has an error is not compared. The check reports that error. */
async function loosenedIn(versions: Versions, request: DiffRequest): Promise<Loosening[]> {
  if ((request.old.intent ?? "") === (request.new.intent ?? "")) return [];
  const declared = async (side: keyof DiffRequest): Promise<DeclaredSchema | null> => {
    const { analysis } = versions[side];
    if (!analysis) return null;
    const { db, schema } = analysis;
    const { intent } = await resolveIntent({
      db,
      ...schema,
      text: request[side].intent,
      fileName: request[side].intentName,
    });
    return intent && { db, schema, intent };
  };
  const [old, current] = [await declared("old"), await declared("new")];
  return old && current ? loosenedIntent(old, current) : [];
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
  harm: DiffAnswer,
  gap: string | null,
): Omit<CellDiff, "table" | "command" | "table_change"> {
  const sure = (answer: DiffAnswer): DiffAnswer => (gap && answer === "no" ? "unknown" : answer);
  const [widens, narrows] = [harm === "yes" ? harm : sure(gained.answer), sure(lost.answer)];
  const open = gained.open ?? lost.open;
  return {
    access: accessOf(widens, narrows),
    widens,
    narrows,
    harms: sure(harm),
    reason: gap ? "incomplete-schema" : (open?.reason ?? null),
    detail: gap ?? open?.detail ?? null,
  };
}

function accessOf(widens: DiffAnswer, narrows: DiffAnswer): Access {
  if (widens === "yes") return narrows === "yes" ? "both" : "wider";
  if (widens === "unknown" || narrows === "unknown") return "unknown";
  return narrows === "yes" ? "narrower" : "same";
}

function reportOf(
  versions: Versions,
  { results, changes, harms, loosened }: Pick<DiffReport, "results" | "changes" | "harms" | "loosened">,
): DiffReport {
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
    harms: harms.toSorted((a, b) => HARM_ORDER.indexOf(a.kind) - HARM_ORDER.indexOf(b.kind)),
    loosened,
    diagnostics: { old: versions.old.diagnostics, new: versions.new.diagnostics },
    assumptions: results.length > 0 ? [...new Set(assumptions)] : [],
  };
}
