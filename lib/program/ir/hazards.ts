import type { Routine } from "../../schema/catalog/types";

const RUNS_SQL =
  /^((query|table|cursor|schema|database)_to_xml.*|dblink.*|crosstab\d?|connectby|index_advisor|xpath_table|pgr_dijkstra|ts_stat|ts_rewrite)$/;
const READS_STORAGE =
  /^(pg_read_(binary_)?file|lo_import|lo_export|get_raw_page|pg_logical_slot_(get|peek)_.*|pg_get_wal_.*)$/;

/**
 * Whether a function of this name, in Postgres or a known extension, runs SQL or reads storage that its arguments name.
 */
export const isSqlRunnerName = (name: string): boolean => RUNS_SQL.test(name) || READS_STORAGE.test(name);

/** Whether a routine whose body is not lowered may run SQL of its caller's choosing, now or on a schedule. */
export function runsAnySql(routine: Routine): boolean {
  if (routine.origin === "app") return false;
  if (routine.schema === "cron") return /^(schedule|alter_job)/.test(routine.name);
  if (routine.origin === "platform") return false;
  return isSqlRunnerName(routine.name) || routine.extension === "pgtap";
}

/** Whether a routine stores its arguments in `vault.secrets`, a queue or a sequence. */
export function storesElsewhere({ origin, schema, name }: Routine): boolean {
  return (
    origin !== "app" &&
    /^(vault\.(create|update)_secret|pgmq\.send(_batch)?|pg_catalog\.setval)$/.test(`${schema}.${name}`)
  );
}

const IDENTITY_SETTINGS = new Set(["role", "session_authorization", "session_replication_role"]);
/** What PostgREST passes on about the caller. Other names under `request.` are the app's own. */
const REQUEST_SETTINGS = ["request.jwt", "request.header", "request.cookie"];
/** The prefixes of extensions' tuning settings, which never identify the caller. */
const TUNING = /^(plpgsql|pg_trgm|hnsw|ivfflat|auto_explain|pgaudit)\./;

/** Whether the setting determines the session's role or claims, or which triggers fire. */
export function isIdentitySetting(name: string): boolean {
  const folded = name.toLowerCase();
  if (!folded.startsWith("request.")) return IDENTITY_SETTINGS.has(folded);
  // A name that is built at run time is known only by its start.
  return REQUEST_SETTINGS.some((start) => folded.startsWith(start) || start.startsWith(folded));
}

/** Whether a setting is a custom one that the app defines. */
export function isAppSetting(name: string): boolean {
  return name.includes(".") && !isIdentitySetting(name) && !TUNING.test(name.toLowerCase());
}
