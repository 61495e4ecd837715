/** Finds the rows that a statement is about, those that the caller can't see included. */

import { topLevelPositions } from "../../core/sql/nesting";
import { dollarQuote, qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { isWord, tokenize } from "../../core/sql/tokens";
import type { Command } from "../../core/types";
import { descendants } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { snapshotSequences } from "../../schema/database/sequences";
import { isWrite, type RelationAccess } from "./accesses";
import { type ExplainContext, switchRls, tell, tryAsSuperuser } from "./context";

/** The most rows that an explanation shows. A WHERE clause can select others. */
export const MAX_ROWS = 50;

/** One thing done to one row. Rows are record literals. */
export interface TracedChange {
  readonly action: Command;
  readonly existing: string | null;
  /** The new row before the BEFORE triggers, and after them. */
  readonly sent: string | null;
  readonly final: string | null;
  /** The last stage that the row reached. */
  readonly progress: "none" | "triggers" | "policies" | "written";
}

/** An upsert's conflict makes a second change. */
export type TracedRow = readonly TracedChange[];

export interface TracedRows {
  readonly rows: readonly TracedRow[];
  readonly total: number;
  readonly isNarrowed: boolean;
  /** Whether an error ended the statement. */
  readonly wasStopped: boolean;
}

export interface Asked {
  readonly sql: string;
  readonly role: string;
}

export function findSubjects(
  context: ExplainContext,
  asked: Asked,
  access: RelationAccess,
  isGuarded: boolean,
): Promise<TracedRows> {
  return isWrite(access) ? writtenRows(context, asked, access, isGuarded) : readRows(context, asked, access);
}

async function readRows(
  context: ExplainContext,
  { sql }: Asked,
  { relation, alias }: RelationAccess,
): Promise<TracedRows> {
  const listing = (name: string, from: string): string => `
    select literal, count(*) over () as total from (
      select distinct ${name}.tableoid as part, ${name}.ctid as place, row(${name}.*)::text as literal ${from}
    ) found where place is not null order by part, place limit ${MAX_ROWS}`;
  const source = alias === null ? null : sourceOf(sql);
  const narrowed =
    alias !== null &&
    source &&
    (await tryAsSuperuser(context, `${source.prefix} ${listing(quoteIdent(alias), source.from)}`));
  const { rows = [] } =
    narrowed || (await tryAsSuperuser(context, listing("t", `from ${qualifiedName(relation)} t`))) || {};
  return {
    rows: rows.map(({ literal = null }) => [
      { action: "select", existing: literal, sent: null, final: null, progress: "written" },
    ]),
    total: Number(rows[0]?.total ?? 0),
    isNarrowed: Boolean(narrowed),
    wasStopped: false,
  };
}

const AFTER_WHERE = ["group", "having", "window", "order", "limit", "offset", "fetch", "for"];

/** A SELECT's WITH, and its FROM and WHERE. */
function sourceOf(sql: string): { prefix: string; from: string } | null {
  const all = tokenize(sql);
  const tokens = topLevelPositions(all).flatMap((index) => (all[index - 1]?.value === "." ? [] : (all[index] ?? [])));
  const verb = tokens.find((token) => isWord(token, "select", "table", "insert", "update", "delete", "merge"));
  if (!verb || !isWord(verb, "select", "table")) return null;
  const at = tokens.findIndex(
    (token, index) => isWord(token, "from", "table") && !isWord(tokens[index - 1], "distinct"),
  );
  const end = tokens.slice(at).find((token) => isWord(token, ...AFTER_WHERE));
  return at < 0 ? null : { prefix: sql.slice(0, verb.start), from: `from ${sql.slice(tokens[at]?.end, end?.start)}` };
}

/**
 * Runs the statement twice under logging triggers. With RLS on, they show the rows that the policies judge. With RLS
 * off, they show the existing rows that the policies hide.
 */
async function writtenRows(
  context: ExplainContext,
  asked: Asked,
  access: RelationAccess,
  isGuarded: boolean,
): Promise<TracedRows> {
  const real = await watch(context, asked, access, false);
  const meetsExisting = access.form !== "insert" && access.form !== "insert-or-ignore";
  const open = isGuarded && meetsExisting ? await watch(context, asked, access, true) : null;
  const rows = open === null ? real.rows : combined(access, real.rows, open.rows);
  // The error that ended the statement is in the last row that it reached, so that row is always shown.
  const last = real.wasStopped ? rows.findLastIndex(([change]) => change?.progress !== "none") : -1;
  const shown =
    last < MAX_ROWS ? rows.slice(0, MAX_ROWS) : [...rows.slice(0, MAX_ROWS - 1), ...rows.slice(last, last + 1)];
  return { rows: shown, total: rows.length, isNarrowed: true, wasStopped: real.wasStopped };
}

function combined({ form }: RelationAccess, real: readonly TracedRow[], open: readonly TracedRow[]): TracedRow[] {
  const untouched = (change: TracedChange): TracedChange => ({ ...change, sent: null, final: null, progress: "none" });
  if (form === "upsert")
    return real.map((subject, index) =>
      subject.length > 1 ? subject : [...subject, ...(open[index]?.slice(1).map(untouched) ?? [])],
    );
  const waiting = new Map<string | null | undefined, TracedRow[]>();
  for (const subject of real)
    waiting.set(subject[0]?.existing, [...(waiting.get(subject[0]?.existing) ?? []), subject]);
  const existing = open
    .filter(([change]) => change?.existing)
    .map((subject) => waiting.get(subject[0]?.existing)?.shift() ?? subject.map(untouched));
  return [...existing, ...[...waiting.values()].flat()];
}

type Sighting =
  | { readonly stage: "stopped" }
  | {
      readonly stage: TracedChange["progress"];
      readonly action: Command;
      readonly old: string | null;
      readonly new: string | null;
    };

async function watch(
  context: ExplainContext,
  { sql, role }: Asked,
  access: RelationAccess,
  isOpen: boolean,
): Promise<Pick<TracedRows, "rows" | "wasStopped">> {
  const { relation, needs, form } = access;
  const events = [...needs.keys()].filter((command) => command !== "select").join(" or ");
  // A partition gets its parent's triggers, and a child by inheritance does not.
  const tables = [relation, ...(relation.kind === "partitioned" ? [] : descendants(context.catalog, relation))];
  // Triggers fire in the order of their names.
  const triggers = [
    [" hedgerow", "before", "triggers"],
    ["\u{10fffd}hedgerow", "before", "policies"],
    [" hedgerow after", "after", "written"],
  ].flatMap(([name = "", timing, stage]) =>
    tables.map(
      (table) => `create trigger ${quoteIdent(name)} ${timing} ${events} on ${qualifiedName(table)}
        for each row execute function pg_temp.hedgerow_watch('${stage}');`,
    ),
  );
  const watcher = `#variable_conflict use_column
    begin
      if pg_trigger_depth() = 1 then
        ${tell(`json_build_object('stage', tg_argv[0], 'action', lower(tg_op),
          'old', case when tg_op <> 'INSERT' then ${recordOf(relation, "old")} end,
          'new', case when tg_op <> 'DELETE' then ${recordOf(relation, "new")} end)`)}
        ${isOpen ? `if tg_op <> 'INSERT' or ${form !== "upsert"} then return null; end if;` : ""}
      end if;
      if tg_op = 'DELETE' then return old; end if;
      return new;
    end`;
  const run = `begin execute ${quoteLiteral(sql)};
    exception when others or assert_failure then ${tell("json_build_object('stage', 'stopped')")} end`;

  const restoreSequences = await snapshotSequences(context.db);
  const answer = await tryAsSuperuser<Sighting>(
    context,
    `create function pg_temp.hedgerow_watch() returns trigger language plpgsql security definer
      set search_path = public, extensions as ${dollarQuote(watcher)};
    ${triggers.join("\n")} ${isOpen ? switchRls([relation], false) : ""}
    set local role ${quoteIdent(role)}; do ${dollarQuote(run)}`,
  );
  await restoreSequences();
  const told = answer?.told ?? [];
  return { rows: subjectsOf(told, form === "upsert"), wasStopped: told.at(-1)?.stage === "stopped" };
}

/** A partition may order its columns otherwise, and a BEFORE trigger sees no generated value. */
function recordOf({ columns, name }: Relation, variable: string): string {
  const fields = columns.map((column) =>
    column.generated && column.default ? `(${column.default.sql})::${column.typeSql}` : quoteIdent(column.name),
  );
  return `(select row(${fields.join(", ")})::text from (select ${variable}.*) ${quoteIdent(name)})`;
}

function subjectsOf(sightings: readonly Sighting[], isUpsert: boolean): TracedRow[] {
  type Draft = { -readonly [Key in keyof TracedChange]: TracedChange[Key] };
  const subjects: Draft[][] = [];
  const unwritten = new Map<string, Draft[]>();
  for (const sighting of sightings) {
    if (sighting.stage === "stopped") continue;
    const { stage, action } = sighting;
    const key = [action, sighting.old ?? sighting.new].join();
    const latest = subjects.at(-1)?.at(-1);
    if (stage === "triggers") {
      const change: Draft = { action, existing: sighting.old, sent: sighting.new, final: null, progress: stage };
      if (isUpsert && action === "update") subjects.at(-1)?.push(change);
      else subjects.push([change]);
    } else if (stage === "policies" && latest) {
      Object.assign(latest, { final: sighting.new, progress: stage });
      unwritten.set(key, [...(unwritten.get(key) ?? []), latest]);
    } else {
      const change = unwritten.get(key)?.shift();
      if (change) change.progress = "written";
    }
  }
  return subjects;
}
