import type { ServerVersions } from "../../core/postgres-version";
import { type Supervision, UNSUPERVISED } from "../../core/progress";
import { type CheckRequest, COMMANDS, type Diagnostic, type Platform } from "../../core/types";
import { readOpaqueFacts } from "../catalog/opaque-facts";
import { readCatalog } from "../catalog/read";
import type { Catalog, Oid } from "../catalog/types";
import { type Database, SandboxCrash } from "../connection";
import { Applier, FatalStep } from "./apply";
import { authorshipOf } from "./authorship";
import { describeFailures } from "./failures/describe";
import { missingFunctionsAssumption } from "./failures/missing-functions";
import { omissionFailures } from "./failures/omissions";
import { opaqueFailures } from "./failures/opaque-facts";
import { failureSummary } from "./failures/summary";
import { tamperingIn } from "./failures/tampering";
import type { FailedStatement } from "./failures/types";
import { idleRevokesIn } from "./idle-revokes";
import { QueryFailed } from "./instance";
import { type LoadPlan, planLoad } from "./load-plan";
import { assumptionsOn } from "./missing-objects";
import type { LoadStep } from "./plan";
import { APPLICATION_ROLE_ASSUMPTION } from "./platform/application-role";
import { QUEUES_ASSUMPTION, queueTables } from "./platform/pgmq";
import { preparePlatform } from "./platform/prepare";
import { SUPABASE_ROLES } from "./platform/supabase";
import { editBetween, isSameSchema } from "./reload";
import {
  commandsOpenedBy,
  type OtherOutcome,
  openTable,
  secondDefinition,
  withAlternatives,
} from "./repairs/alternative";
import { unsureFailure } from "./repairs/log";
import type { Sandbox } from "./sandbox";
import { scheduledRoutinesIn, scriptedCopiesIn } from "./scripted-copies";
import { followCallersPath } from "./search-path";
import { snapshotSequences } from "./sequences";
import type { SandboxSession } from "./session";
import { adoptServerVersion, type VersionDifferences } from "./versions/differences";
import { withVersionsNamed } from "./versions/errors";

export type { FailedStatement, FailureScope as Reach } from "./failures/types";

export interface LoadedSchema {
  /** Valid until the next load. */
  readonly db: Database;
  readonly catalog: Catalog;
  readonly platform: Platform;
  readonly server: ServerVersions;
  /** The server's possible major versions, grouped by the schema that the SQL builds on them. */
  readonly versionGroups: VersionDifferences["groups"];
  readonly diagnostics: readonly Diagnostic[];
  readonly failures: readonly FailedStatement[];
  /** Tables that failed statements create or name and that don't exist or were guessed, as `schema.name`. */
  readonly missingTables: readonly string[];
  /** What a finding may rest on besides the migrations: a sentence for each table with a guessed part, and loose files. */
  readonly caveats: { readonly tables: ReadonlyMap<string, string>; readonly looseFiles: ReadonlySet<string> };
  /** The files whose place in the order of the migrations is a guess. */
  readonly misdatedFiles: ReadonlySet<string>;
  /** The tables that exist only so that the rest would load: guesses and queues. Too little is known of their access, so they get no cells. */
  readonly placeholders: ReadonlySet<Oid>;
  readonly statementCount: number;
  /** What the loader assumed where the SQL is silent, as sentences for the report. */
  readonly assumptions: readonly string[];
  /** Whether the load only rolled back the previous patch and applied a new one. */
  readonly isRewound?: boolean;
}

/** Each statement that crashes Postgres costs a new instance and a restart of the load. */
const MAX_FATAL_STATEMENTS = 8;

/** The app's event triggers fire for the app's DDL, and must not fire for Hedgerow's. */
const SILENCE_EVENT_TRIGGERS = `set local search_path = pg_catalog, pg_temp;
  do $$ declare name text; begin
    for name in select evtname from pg_event_trigger loop
      execute format('alter event trigger %I disable', name);
    end loop;
  end $$`;

/** The last load of a sandbox, with the state needed to reuse or extend it. */
interface CachedLoad {
  readonly request: CheckRequest;
  readonly plan: LoadPlan;
  readonly session: SandboxSession;
  /** The next transaction id when the session's first load ended. */
  readonly loadedAt: number;
  readonly applier: Applier;
  readonly loaded: LoadedSchema;
  readonly hasPatch: boolean;
  readonly restoreSequences: () => Promise<void>;
}

const lastLoads = new WeakMap<Sandbox, CachedLoad>();

/**
 * Applies the request's files to a clean platform, and reads the result back. Bad SQL gives failures, not exceptions.
 * If the request only appends policies to the SQL that the sandbox holds, or edits functions' bodies, only that is applied.
 * With `hasPatch`, the last appended file is applied in a savepoint, so that the next such load need only replace it.
 */
export function loadSchema(
  sandbox: Sandbox,
  request: CheckRequest,
  supervision: Supervision = UNSUPERVISED,
  hasPatch = false,
): Promise<LoadedSchema> {
  return sandbox.exclusively(async () => {
    supervision.onActivity({ key: "load:prepare", stage: "starting", label: "Preparing Postgres" });
    const isCacheable = supervision.abandoned.size === 0;
    const last = isCacheable ? lastLoads.get(sandbox) : undefined;
    const usable = last?.hasPatch === hasPatch && sandbox.canReuse(last.session, last.loadedAt) ? last : undefined;
    lastLoads.delete(sandbox);
    const cache = async (now: Omit<CachedLoad, "request" | "hasPatch" | "restoreSequences">): Promise<LoadedSchema> => {
      const restoreSequences = await snapshotSequences(now.session);
      const asked = structuredClone({ ...request, sources: undefined });
      if (isCacheable) lastLoads.set(sandbox, { ...now, request: asked, hasPatch, restoreSequences });
      return now.loaded;
    };
    await usable?.restoreSequences();
    if (usable && isSameSchema(usable.request, request)) {
      lastLoads.set(sandbox, usable);
      return usable.loaded;
    }

    const plan = planLoad(request);
    const rewound = hasPatch && usable && (await withPatchReplaced(sandbox, usable, request, plan, supervision));
    if (rewound) return cache({ ...usable, plan, loaded: rewound });
    const edit = !hasPatch && usable?.applier.repairer.log.isEmpty && editBetween(usable.plan, plan);
    if (edit && (await usable.applier.applyEdit(edit, supervision))) {
      const loaded = await readBack(sandbox, usable.session, usable.applier, plan, supervision);
      return cache({ ...usable, plan, loaded });
    }
    const fatal = new Map<string, string>();
    for (;;) {
      try {
        return await cache({ plan, ...(await attemptLoad(sandbox, plan, supervision, fatal, hasPatch)) });
      } catch (error) {
        if (!(error instanceof FatalStep || error instanceof SandboxCrash || error instanceof QueryFailed)) throw error;
        supervision.onActivity({ key: "load:prepare", stage: "starting", label: "Restarting Postgres" });
        if (!(error instanceof FatalStep) || fatal.has(error.key) || fatal.size >= MAX_FATAL_STATEMENTS) {
          const empty = await attemptLoad(
            sandbox,
            { ...plan, files: [], appended: [], loose: [], moves: [] },
            supervision,
            fatal,
          );
          return withNothingLoaded(empty.loaded, error);
        }
        fatal.set(error.key, error.message);
      }
    }
  });
}

/** Null if the request differs in more than its patch, or if the patch crashes Postgres, which takes a new load. */
async function withPatchReplaced(
  sandbox: Sandbox,
  { request: last, session, applier }: CachedLoad,
  request: CheckRequest,
  plan: LoadPlan,
  supervision: Supervision,
): Promise<LoadedSchema | null> {
  const unpatched = (one: CheckRequest): CheckRequest => ({ ...one, appended: one.appended?.slice(0, -1) });
  if (!isSameSchema(unpatched(last), unpatched(request))) return null;
  try {
    if (!(await applier.replacePatch(plan.appended.at(-1) ?? [], supervision))) return null;
    return { ...(await readBack(sandbox, session, applier, plan, supervision)), isRewound: true };
  } catch (error) {
    if (error instanceof FatalStep || error instanceof SandboxCrash || error instanceof QueryFailed) return null;
    throw error;
  }
}

async function attemptLoad(
  sandbox: Sandbox,
  plan: LoadPlan,
  supervision: Supervision,
  fatal: ReadonlyMap<string, string>,
  hasPatch = false,
): Promise<Pick<CachedLoad, "session" | "loadedAt" | "applier" | "loaded">> {
  const { files, appended, loose, options } = plan;
  const session = await sandbox.openSession();
  await preparePlatform(sandbox, session, files.flat(), [...loose, ...appended.flat()], options);
  const isSupabase = options.platform === "supabase";
  const applier = new Applier(session, plan, { supervision, fatal, isSupabase, hasPatch });
  await applier.applyAll();
  const loaded = await readBack(sandbox, session, applier, plan, supervision);
  return { session, loadedAt: session.instance.nextTransactionId, applier, loaded };
}

async function readBack(
  sandbox: Sandbox,
  session: SandboxSession,
  applier: Applier,
  { files, appended, loose, options, notes, server, probes }: LoadPlan,
  supervision: Supervision,
): Promise<LoadedSchema> {
  const steps = files.flat();
  const isSupabase = options.platform === "supabase";
  supervision.onActivity({ key: "load:catalog", stage: "reading", label: "Reading the catalog" });
  await session.rows(SILENCE_EVENT_TRIGGERS);
  // On Supabase the API sets a search path of its own.
  const pathOmissions = applier.setsDefaultPath && !isSupabase ? await followCallersPath(session, steps) : [];
  const versions = await adoptServerVersion(session, server, [...steps, ...appended.flat()], probes);
  const omissions = [...pathOmissions, ...versions.omissions];
  const withDeepStack = async <T>(read: () => Promise<T>): Promise<T> => {
    // Printing an expression takes more stack than storing it did.
    await session.rows("set max_stack_depth = '1500kB'");
    const result = await session.instance.withDeepStack(read);
    await session.rows("reset all");
    return result;
  };
  const currentCatalog = (): Promise<Catalog> =>
    withDeepStack(() =>
      readCatalog(session, {
        baseline: sandbox.baseline,
        authorship: authorshipOf(applier.applied),
        platformRoles: isSupabase ? SUPABASE_ROLES : [],
        platformSchemas: isSupabase && steps.some(createsSupabaseItself) ? ["auth", "storage", "realtime"] : [],
      }),
    );
  const catalog = await currentCatalog();
  const { failures, diagnostics, missingTables } = describeFailures(
    withVersionsNamed(applier.applied, server),
    catalog,
  );
  const tampering = tamperingIn(catalog, sandbox.baseline, steps[0]?.statement.location);
  const facts = await withDeepStack(() => readOpaqueFacts(session, catalog));
  const opaque = opaqueFailures(facts, authorshipOf(applier.applied), steps[0]?.statement.location);
  const statementCount = steps.length + appended.flat().length;
  const { log } = applier.repairer;
  const queues = queueTables(catalog);
  const unsure = new Map(
    log.unsure.flatMap((object) => {
      const failure = unsureFailure(object, catalog);
      return failure ? [[failure, object] as const] : [];
    }),
  );
  const otherOutcome = (failure: FailedStatement): OtherOutcome | null => {
    const object = unsure.get(failure);
    const sql = object?.alternative ?? secondDefinition(failure, applier.applied);
    if (sql) return { sql };
    return openTable(failure, object?.isGuess ? COMMANDS : commandsOpenedBy(failure, applier.applied), catalog);
  };
  const repaired = await withAlternatives([...unsure.keys(), ...failures], otherOutcome, session, currentCatalog);
  return {
    db: session,
    catalog: {
      ...catalog,
      idleRevokes: idleRevokesIn(applier.applied, catalog),
      scriptedCopies: scriptedCopiesIn(applier.applied, catalog),
      scheduledRoutines: scheduledRoutinesIn(applier.applied, catalog),
    },
    platform: options.platform,
    server,
    versionGroups: versions.groups,
    diagnostics: [
      ...notes.diagnostics,
      ...log.diagnostics,
      ...diagnostics,
      ...[...tampering, ...omissionFailures(omissions, catalog)].map(asDiagnostic),
      ...opaque.map((failure) => ({ ...asDiagnostic(failure), severity: "warning" as const })),
      ...failureSummary(failures, missingTables, statementCount),
      ...log.summary(catalog),
      ...applier.warnings,
    ],
    failures: [...omissionFailures([...notes.omissions, ...omissions], catalog), ...repaired, ...tampering, ...opaque],
    missingTables: [...missingTables, ...log.guessedTableNames(catalog)],
    caveats: {
      tables: log.tableCaveats(catalog),
      looseFiles: new Set(loose.map(({ statement }) => statement.location.file)),
    },
    misdatedFiles: log.misdatedFiles,
    placeholders: new Set([...log.placeholders(catalog), ...queues]),
    statementCount,
    assumptions: [
      ...notes.assumptions,
      ...log.assumptions,
      ...(queues.length > 0 ? [QUEUES_ASSUMPTION] : []),
      ...assumptionsOn(applier.supplied),
      ...missingFunctionsAssumption(failures),
      ...(applier.assumesApplicationRole ? [APPLICATION_ROLE_ASSUMPTION] : []),
    ],
  };
}

function withNothingLoaded(empty: LoadedSchema, cause: Error): LoadedSchema {
  const message = `This SQL leaves Postgres unusable, so none of it was analysed. ${cause.message}`;
  return { ...empty, diagnostics: [{ severity: "error", source: "sql", message, location: null }] };
}

function asDiagnostic({ error, location }: FailedStatement): Diagnostic {
  return { severity: "error", source: "sql", message: error.message, location };
}

/** Only a dump of a whole Supabase database creates this table. */
function createsSupabaseItself({ head }: LoadStep): boolean {
  return head.verb === "create" && head.name?.schema === "auth" && head.name.name === "instances";
}
