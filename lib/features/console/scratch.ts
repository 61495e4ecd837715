import { loadModule } from "libpg-query";
import type { Caller, ConsoleUser, LogEntry } from "../../core/console-state";
import { OWNER } from "../../core/console-state";
import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { SQLSTATE } from "../../core/sql/sqlstate";
import { isSymbol, isWord } from "../../core/sql/tokens";
import type { CheckRequest } from "../../core/types";
import { conclude } from "../../diagnose/explain/conclude";
import { traceStatement } from "../../diagnose/explain/trace";
import type { Trace } from "../../diagnose/explain/types";
import { baseType, tableName } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { SqlError } from "../../schema/connection";
import type { LoadedSchema } from "../../schema/database/load";
import { snapshotSequences } from "../../schema/database/sequences";
import { type SourceStatement, splitStatements } from "../../schema/input/statements";
import { familyOf } from "../../verify/encode/types";
import { claimsProblem, roleSql, settingsSql } from "./callers";
import { ConsoleConnection } from "./connection";
import { ConsoleJournal } from "./journal";
import { LiveCatalog } from "./live-catalog";
import { newSeed, seedRandomness, shareUuidSource } from "./randomness";
import { addSampleRows } from "./samples/add";
import { suggestCallers } from "./suggested-users";
import type {
  NamedCaller,
  ResultColumn,
  RunResult,
  SampleResult,
  ScratchInfo,
  StatementAnswer,
  StatementResult,
  TransactionState,
} from "./types";

/** Explaining takes several times as long as running, so a long script has only its end explained, and any error. */
const MAX_EXPLAINED = 12;
const EXPLAINABLE = ["select", "insert", "update", "delete", "merge", "with", "table"];

export interface RunOptions {
  readonly explains: boolean;
  /** The seed of a run that is replayed, and the time of each of its statements. */
  readonly seed?: number;
  readonly times?: readonly number[];
  /** Called before each statement. If it gives a reason, the statement fails with that and is not run. */
  readonly before: (index: number, sql: string) => string | null;
}

/**
 * The console's database. Each run starts like a new connection of its caller, except that an open transaction
 * continues.
 */
export class ConsoleDatabase {
  private readonly journal = new ConsoleJournal();
  /**
   * Restores sequences after a failure. The log omits failures, so a rebuild would otherwise give rows different ids.
   */
  private restoreSequences: () => Promise<void> = async () => {};

  private constructor(
    private readonly schema: CheckRequest,
    private readonly loaded: LoadedSchema,
    private readonly connection: ConsoleConnection,
    private readonly catalog: LiveCatalog,
    private readonly callers: Pick<ScratchInfo, "anon" | "users">,
  ) {}

  static async on(schema: CheckRequest, loaded: LoadedSchema): Promise<ConsoleDatabase> {
    // Explanations and sample rows parse the policies.
    await loadModule();
    const connection = await ConsoleConnection.takeOver(loaded.db);
    await shareUuidSource(connection);
    const catalog = await LiveCatalog.watch(connection, loaded.catalog);
    return new ConsoleDatabase(schema, loaded, connection, catalog, suggestCallers(loaded.catalog, loaded.platform));
  }

  get log(): readonly LogEntry[] {
    return this.journal.log;
  }

  /** After a replay the log keeps the statements that failed, since a later schema may take them again. */
  set log(log: readonly LogEntry[]) {
    this.journal.log = log;
  }

  get transaction(): TransactionState {
    return this.connection.transaction;
  }

  async info(): Promise<ScratchInfo> {
    const { roles, relations } = await this.catalog.current();
    const shown = [...relations.values()].filter(({ origin, policies }) => origin === "app" || policies.length > 0);
    return {
      ...this.callers,
      platform: this.loaded.platform,
      roles: [...roles.values()].filter(({ origin }) => origin !== "system").map(({ name }) => name),
      tables: shown
        .toSorted((a, b) => Number(a.origin !== "app") - Number(b.origin !== "app"))
        .map((table) => ({ name: tableName(table), sql: sqlNameOf(table) })),
      failures: this.loaded.failures.length,
    };
  }

  async addSamples(users: readonly ConsoleUser[], time = Date.now()): Promise<SampleResult> {
    const refusal =
      this.transaction === "none"
        ? (await this.enter(OWNER))?.message
        : "Commit or roll back the open transaction first.";
    if (refusal) return { rows: 0, tables: 0, skipped: [{ table: "every table", reason: refusal }] };
    await seedRandomness(this.connection, -1 - this.log.length);
    const catalog = await this.catalog.current();
    const result = await this.connection.instance.atTime(time, () => addSampleRows(this.connection, catalog, users));
    if (result.rows > 0) this.journal.append({ kind: "samples", users: [...users], time });
    return result;
  }

  async run(text: string, caller: NamedCaller, { explains, seed, times, before }: RunOptions): Promise<RunResult> {
    const statements = splitStatements({ name: "console", text });
    const results: StatementResult[] = [];
    let hasEntered = false;
    let isInEarlierTransaction = this.transaction !== "none";
    this.journal.startRun(caller, isInEarlierTransaction, seed ?? newSeed());

    for (const [index, statement] of statements.entries()) {
      const sql = statement.text;
      const reason = before(index, sql) ?? refusalOf(statement);
      let error: SqlError | null = reason === null ? null : { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message: reason };
      if (!error && !hasEntered && this.transaction !== "failed") {
        error = await this.enter(caller);
        hasEntered = true;
      }
      const role = (!error && explains && (await this.currentRole())) || caller.role || "postgres";
      const who = role === (caller.role ?? "postgres") ? caller.name : role;
      const canExplain =
        explains && !error && (isWord(statement.tokens[0], ...EXPLAINABLE) || isSymbol(statement.tokens[0], "("));
      let trace = canExplain && statements.length - index <= MAX_EXPLAINED ? await this.trace(sql, role, who) : null;
      const answer: StatementAnswer = error
        ? { ok: false, error, notices: [] }
        : await this.execute(sql, times?.[index]);
      if (!answer.ok && canExplain) trace ??= await this.trace(sql, role, who);
      results.push({ sql, role, answer, explanation: trace && conclude(trace, answer) });
      if (!answer.ok) break;
      // That rollback also took back this run's role and settings.
      if (isInEarlierTransaction && answer.status === "ROLLBACK") hasEntered = false;
      isInEarlierTransaction &&= this.transaction !== "none";
    }
    return { statements: results, notRun: statements.length - results.length };
  }

  /** Reads the columns that the caller may read. An error here leaves an open transaction as it was. */
  async view(table: string, caller: NamedCaller, before: RunOptions["before"]): Promise<readonly StatementResult[]> {
    const catalog = await this.catalog.current();
    const relation = [...catalog.relations.values()].find((other) => tableName(other) === table);
    if (!relation) return [];
    const permitted = permittedColumns(catalog, caller.role ?? "postgres", relation, "select");
    const names = relation.columns.filter((_, index) => permitted.includes(index)).map(({ name }) => quoteIdent(name));
    const columns = names.length > 0 && names.length < relation.columns.length ? names.join(", ") : "*";
    const control = (sql: string): Promise<StatementAnswer> =>
      this.connection.execute(sql, (type) => this.describe(type));
    const isNested = this.transaction === "open";
    if (isNested) await control("savepoint hedgerow_view");
    const { statements } = await this.run(`select ${columns} from ${sqlNameOf(relation)}`, caller, {
      explains: true,
      before,
    });
    if (isNested) await control("rollback to hedgerow_view");
    return statements;
  }

  private async execute(sql: string, time = Date.now()): Promise<StatementAnswer> {
    const { connection, journal } = this;
    const wasIn = this.transaction;
    if (wasIn === "none") this.restoreSequences = await snapshotSequences(connection);
    await seedRandomness(connection, journal.nextSeed);
    const firstId = connection.instance.nextTransactionId;
    const answer = await connection.instance.atTime(time, () => connection.execute(sql, (type) => this.describe(type)));
    const hasWritten = wasIn !== "none" || connection.instance.nextTransactionId > firstId;

    const isOver = this.transaction === "none";
    const isUndone = !answer.ok || answer.status === "ROLLBACK";
    if (isOver && isUndone) await this.restoreSequences();
    // A COMMIT after an error rolls back. The log omits the failed statement, so it must record a rollback.
    const isFailedCommit = wasIn !== "none" && isUndone && (isOver || /^(commit|end)\b/i.test(sql));
    if (isFailedCommit) journal.record(isOver ? "rollback" : "rollback and chain", time);
    else if (answer.ok) journal.record(sql, time);
    if (answer.ok && answer.status === "COMMIT" && !isOver) {
      journal.record("commit", time);
      journal.commit();
      journal.record("begin", time);
    } else if (isOver && !isUndone && hasWritten) journal.commit();
    return answer.ok ? answer : { ...answer, error: withSignUpHint(answer.error, this.catalog.latest) };
  }

  private async enter(caller: Caller): Promise<SqlError | null> {
    const { connection } = this;
    const problem = claimsProblem(caller.claims);
    if (problem) return { code: SQLSTATE.INVALID_TEXT_REPRESENTATION, message: problem };
    const reset = await connection.run("set session authorization postgres; reset role; reset all");
    if (!reset.ok) return reset.error;
    connection.instance.placeholders.forgetAllBut(new Set());
    const entered = await connection.run(`${settingsSql(caller, "session")} ${roleSql(caller)}`);
    return entered.ok ? null : entered.error;
  }

  private async currentRole(): Promise<string | null> {
    const outcome = await this.connection.trial("select current_user as name");
    return outcome.ok ? (outcome.rows[0]?.name ?? null) : null;
  }

  private async trace(sql: string, role: string, who: string): Promise<Trace | null> {
    const files = [...this.schema.files, ...(this.schema.appended ?? [])];
    const context = { db: this.connection, catalog: await this.catalog.current(), files };
    return traceStatement(context, { sql, role, who });
  }

  private describe(oid: number): Omit<ResultColumn, "name"> {
    const catalog = this.catalog.latest;
    const info = catalog.types.get(oid);
    if (!info) return { type: "", kind: "text" };
    const family = familyOf(catalog, oid);
    const isNumber = family === "number" || /^(float[48]|money|oid)$/.test(baseType(catalog, oid).name);
    return {
      type: info.shape.kind === "array" ? `${info.name.replace(/^_/, "")}[]` : info.name,
      kind: isNumber ? "number" : family === "bool" ? "boolean" : /^jsonb?$/.test(info.name) ? "json" : "text",
    };
  }
}

/** The console's users have tokens, and no account until one is added. */
function withSignUpHint(error: SqlError, { relations }: Catalog): SqlError {
  const isOnAccount = [...relations.values()].some(({ foreignKeys }) =>
    foreignKeys.some(({ name, target }) => {
      const parent = relations.get(target);
      return name === error.constraint && parent && tableName(parent) === "auth.users";
    }),
  );
  if (error.code !== SQLSTATE.FOREIGN_KEY_VIOLATION || !isOnAccount || !error.message.startsWith("insert"))
    return error;
  const hint =
    "No policy refused this. The user has no account in the scratch database: add sample rows, or insert into auth.users as the owner.";
  return { ...error, hint };
}

function sqlNameOf(relation: Relation): string {
  return relation.schema === "public" ? quoteIdent(relation.name) : qualifiedName(relation);
}

function refusalOf({ flaw, isMeta, tokens }: SourceStatement): string | null {
  if (isMeta) return "This is a command of psql, and the console runs only SQL";
  if (isWord(tokens[0], "copy") && tokens.some((token) => isWord(token, "stdin", "stdout")))
    return "The console has no standard input or output for COPY. Use INSERT or SELECT";
  return flaw?.message ?? null;
}
