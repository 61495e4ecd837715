/** Makes up the tables, columns and types that the SQL uses and never creates, as when they were made in a dashboard. */

import { quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { Oid } from "../../catalog/types";
import type { SqlError } from "../../connection";
import { mentionedNames } from "../../input/blocks";
import type { WrittenName } from "../../input/classify";
import { locateError } from "../failures/locate";
import type { LoadStep } from "../plan";
import { STAND_INS } from "../platform/stand-ins";
import { SUPABASE_SCHEMAS } from "../platform/supabase";
import { columnUsesIn } from "./column-uses";
import { missingObjectIn, nameKey, renamedColumnTo, type SchemaObject, writtenSql } from "./definitions";
import { addColumnSql, type ColumnGuess, type GuessEvidence } from "./evidence";
import type { RepairLog } from "./log";
import { oidOf, type RepairTarget, runAt } from "./target";
import { type GuessedColumn, withoutColumn } from "./without-column";

const COMMON_TYPES = ["uuid", "text", "bigint", "numeric", "boolean", "timestamptz", "date", "jsonb"];
/** No operator or function for these types, a type mismatch, and a literal of another type. */
const TYPE_ERRORS = [
  SQLSTATE.UNDEFINED_FUNCTION,
  SQLSTATE.DATATYPE_MISMATCH,
  SQLSTATE.INVALID_TEXT_REPRESENTATION,
  SQLSTATE.INVALID_DATETIME_FORMAT,
];
const MAX_RETYPED_COLUMNS = 6;
const GUESSED_COLUMNS =
  "A column that no migration adds, if your database has it, has no default that grants access and no foreign-key action.";

export function isPlatformSchema(schema: string | null): boolean {
  return (
    SUPABASE_SCHEMAS.includes(schema ?? "") || Object.values(STAND_INS).some((standIn) => standIn.schema === schema)
  );
}

/** A guess can lead to an attack, but never to a proof, because it marks its table as unsure. */
export class Guesser {
  private readonly columns: { readonly table: WrittenName; readonly name: string }[] = [];
  /** The guessed columns of tables that the SQL does create. */
  private readonly missingColumns: (GuessedColumn & { readonly reason: string; readonly step: LoadStep })[] = [];
  private readonly types: { readonly name: WrittenName; readonly step: LoadStep }[] = [];

  /** `isHistory` says that the SQL is a series of migrations. In a single script, a missing name is more often a typo. */
  constructor(
    private readonly target: RepairTarget,
    private readonly evidence: GuessEvidence,
    private readonly log: RepairLog,
    private readonly isHistory: boolean,
    /** Creates an object early, if a later statement defines it. */
    private readonly hoist: (object: SchemaObject, step: LoadStep) => Promise<boolean>,
  ) {}

  /** Whether it supplied the object, so that the statement is worth another try. */
  supply(missing: SchemaObject, step: LoadStep, error: SqlError): Promise<boolean> | false {
    const { verb, object } = step.head;
    // A guess costs its table every proof, so none is made for a block that only seeds rows.
    const definesAccess =
      verb === "do"
        ? /\b(create|alter|grant|revoke|execute)\s/i.test(step.statement.text.replace(/--.*/g, ""))
        : (verb === "create" || verb === "alter") && object !== "index" && object !== "publication";
    if (missing.kind === "relation") {
      const isKnown = this.isHistory || this.evidence.generatedTable(missing.name) !== undefined;
      const isTable =
        !missing.name.name.endsWith("_seq") && !(verb === "alter" && object !== "table" && object !== "policy");
      const isWanted = (definesAccess && isKnown && isTable) || this.evidence.isNeeded(missing.name);
      return isWanted && this.guessTable(missing.name, step, error);
    }
    if (missing.kind === "column") return this.guessColumn(missing.name.name, step, error, definesAccess);
    if (missing.kind === "schema") return this.isHistory && this.guessSchema(missing.name.name, step, error);
    return missing.kind === "type" && definesAccess && this.guessType(missing.name, step, error);
  }

  /** Whether it changed the type or key of a guessed column, so that the statement gets past this error. */
  async revise(step: LoadStep, error: SqlError): Promise<boolean> {
    if (this.columns.length === 0 || step.action.kind !== "run" || !["create", "alter"].includes(step.head.verb))
      return false;
    const named = new Set(mentionedNames(step.statement.tokens).map(({ name }) => name));
    const suspects = this.columns.filter(({ table, name }) => named.has(table.name) && named.has(name));
    const changes = suspects.slice(-MAX_RETYPED_COLUMNS).flatMap(({ table, name }) => {
      const [alter, column] = [`alter table ${writtenSql(table)}`, quoteIdent(name)];
      if (error.code === SQLSTATE.INVALID_FOREIGN_KEY) return `${alter} add unique (${column})`;
      if (!TYPE_ERRORS.includes(error.code)) return [];
      return COMMON_TYPES.map(
        (type) => `${alter} alter ${column} drop default, alter ${column} type ${type} using null`,
      );
    });
    for (const change of changes) {
      const outcome = await this.target.db.trial(`${change}; ${step.action.sql}`);
      const missing = outcome.ok ? null : missingObjectIn(outcome.error);
      const getsFurther = outcome.ok || missing?.kind === "column" || missing?.kind === "relation";
      if (getsFurther) return runAt(this.target, step, change);
    }
    return false;
  }

  /** Adds what only the generated types know, and what only function bodies use, which Postgres doesn't check. */
  async complete(last: LoadStep, isCreatedBySql: (table: WrittenName) => boolean): Promise<void> {
    const { evidence, log, target } = this;
    const unchecked: string[] = [];
    for (const { name: table, columns, foreignKeys } of evidence.generated?.tables ?? []) {
      if (isPlatformSchema(table.schema)) continue;
      const naming = evidence.stepsNaming(table);
      const user = naming.find(({ head }) => head.object === "function");
      if (user && !isCreatedBySql(table) && (await oidOf(target.db, table)) === null)
        await this.guessTable(table, user, null);
      const oid = await oidOf(target.db, table);
      if (oid === null && naming.length === 0) unchecked.push(table.name);
      if (oid === null) continue;
      const present = await this.columnNames(oid);
      // The types may be older than a migration that dropped or renamed the column.
      const isRemoved = (name: string): boolean =>
        naming.some(
          ({ head, statement }) =>
            head.object === "table" &&
            head.verb === "alter" &&
            /\b(drop|rename)\b/i.test(statement.text) &&
            statement.tokens.some(({ value }) => value === name),
        );
      const step = naming.find(({ head }) => head.object === "table") ?? last;
      const added: string[] = [];
      for (const { name } of columns.filter(({ name }) => !present.includes(name) && !isRemoved(name))) {
        if (await this.addColumn(table, evidence.column(table, name), step, false)) added.push(name);
      }
      if (added.length > 0 && !log.guessedTables.has(oid)) {
        const sentence = `No migration adds ${added.join(", ")} to ${table.name}, so that comes from ${evidence.generated?.fileName}.`;
        log.report("warning", sentence, step.statement.location);
        if (!log.caveats.has(oid)) log.caveats.set(oid, sentence);
      }
      for (const key of log.guessedTables.has(oid) ? foreignKeys : []) {
        const list = (names: readonly string[]): string => names.map(quoteIdent).join(", ");
        const parent = writtenSql({ schema: table.schema, name: key.target });
        await runAt(
          target,
          step,
          `alter table ${writtenSql(table)} add foreign key (${list(key.columns)}) references ${parent} (${list(key.targetColumns)})`,
        );
      }
    }
    if (unchecked.length > 0)
      log.report(
        "warning",
        `${evidence.generated?.fileName} has tables that the SQL never names, which were not checked: ${unchecked.join(", ")}.`,
        null,
      );
    await this.markColumnsOfGuessedTypes();
    await this.markMissingColumns();
  }

  /** Row-level security is on, because "RLS is off" must never follow from a guess. */
  private async guessTable(table: WrittenName, step: LoadStep, error: SqlError | null): Promise<boolean> {
    const { evidence, log, target } = this;
    if (isPlatformSchema(table.schema) || !(await runAt(target, step, `create table ${writtenSql(table)} ()`)))
      return false;
    await runAt(target, step, `alter table ${writtenSql(table)} enable row level security`);
    for (const column of evidence.columnsOf(table)) await this.addColumn(table, column, step, true);
    const oid = await oidOf(target.db, table);
    if (oid === null) return false;
    const source = evidence.generatedTable(table) ? evidence.generated?.fileName : "what the SQL says of it";
    const sentence = `No file creates the table ${table.name}, so its columns were guessed from ${source}, and it may have other policies.`;
    log.guessedTables.add(oid);
    this.markUnsure(oid, sentence, step, error);
    return true;
  }

  private async guessColumn(name: string, step: LoadStep, error: SqlError, definesAccess: boolean): Promise<boolean> {
    const { evidence, log, target } = this;
    const uses = columnUsesIn(step).filter(({ column }) => column === name);
    const candidates: { table: WrittenName; oid: Oid; rank: number }[] = [];
    for (const { table, isCertain } of uses) {
      const oid = isPlatformSchema(table.schema) ? null : await oidOf(target.db, table);
      const present = oid === null ? [] : await this.columnNames(oid);
      if (oid === null || present.includes(name) || present.includes(renamedColumnTo(step) ?? name)) continue;
      const generated = evidence.generatedTable(table);
      // If the generated types list the table without this column, the statement failed on the real server too.
      const isPlausible = this.isHistory && definesAccess && !generated && (isCertain || step.head.object === "policy");
      const reasons = [
        definesAccess && generated?.columns.some((column) => column.name === name),
        log.guessedTables.has(oid),
        isPlausible,
      ];
      if (reasons.includes(true)) candidates.push({ table, oid, rank: reasons.indexOf(true) });
    }
    const [best] = candidates.sort((a, b) => a.rank - b.rank);
    if (!best || !(await this.addColumn(best.table, evidence.column(best.table, name), step, false))) return false;
    if (log.guessedTables.has(best.oid)) return true;
    const source = best.rank === 0 ? evidence.generated?.fileName : "what the SQL says of it";
    const sentence = `No migration adds the column ${name} to ${best.table.name}, so it was guessed from ${source}.`;
    this.missingColumns.push({ relation: best.oid, table: best.table, name, reason: sentence, step });
    this.note(best.oid, sentence, step, error);
    return true;
  }

  /** Runs after the last statement, since any statement may come to depend on a guessed column. */
  private async markMissingColumns(): Promise<void> {
    const { evidence, log, target } = this;
    for (const { reason, step, ...column } of this.missingColumns) {
      const isThere = (await this.columnNames(column.relation)).includes(column.name);
      const alternative = (isThere && (await withoutColumn(target.db, column, evidence.steps))) || undefined;
      log.unsure.push({
        reason,
        location: step.statement.location,
        relation: column.relation,
        alternative,
        isGuess: true,
      });
      if (alternative) log.assumptions.add(GUESSED_COLUMNS);
    }
  }

  /**
   * Creates a missing schema if the SQL creates an object in it. Everyone gets USAGE, which assumes the wider access.
   */
  private async guessSchema(name: string, step: LoadStep, error: SqlError): Promise<boolean> {
    if (step.head.verb !== "create" || step.head.name?.schema !== name || isPlatformSchema(name)) return false;
    if (!(await runAt(this.target, step, `create schema ${quoteIdent(name)}`))) return false;
    await runAt(this.target, step, `grant usage on schema ${quoteIdent(name)} to public`);
    this.log.report("error", `${error.message}. No file creates it, so it was added.`, locateError(step, error));
    this.log.assumptions.add(
      "A schema that no file creates holds only what the files put in it, and has no default privileges.",
    );
    return true;
  }

  private async guessType(name: WrittenName, step: LoadStep, error: SqlError | null): Promise<boolean> {
    const labels = this.evidence.generated?.enums.find((one) => nameKey(one.name) === nameKey(name))?.labels;
    if (!labels && (!this.isHistory || !error || step.head.object === "type")) return false;
    const sql = labels
      ? `create type ${writtenSql(name)} as enum (${labels.map(quoteLiteral).join(", ")})`
      : `create domain ${writtenSql(name)} as text`;
    if (!(await runAt(this.target, step, sql))) return false;
    this.types.push({ name, step });
    const guess = labels ? `its values come from ${this.evidence.generated?.fileName}` : "it was taken for text";
    if (error) this.log.report("error", `${error.message}. No file creates it, so ${guess}.`, locateError(step, error));
    return true;
  }

  private async markColumnsOfGuessedTypes(): Promise<void> {
    for (const { name, step } of this.types) {
      const holders =
        await this.target.db.trial(`select distinct attrelid::int8 as oid from pg_catalog.pg_attribute, pg_catalog.pg_type type
        where type.oid = pg_catalog.to_regtype(${quoteLiteral(writtenSql(name))}) and atttypid in (type.oid, typarray)`);
      for (const { oid } of holders.ok ? holders.rows : [])
        this.markUnsure(
          Number(oid),
          `No file creates the type ${name.name}, so its definition was guessed.`,
          step,
          null,
          false,
        );
    }
  }

  private async addColumn(table: WrittenName, column: ColumnGuess, step: LoadStep, isNew: boolean): Promise<boolean> {
    const { target } = this;
    const generated = this.evidence.generatedTable(table)?.columns.find(({ name }) => name === column.name)?.type;
    if (typeof generated === "object" && !(await this.hoist({ kind: "type", name: generated }, step)))
      await this.guessType(generated, step, null);
    for (const type of column.types) {
      if (!(await runAt(target, step, `alter table ${writtenSql(table)} ${addColumnSql(column, type, isNew)}`)))
        continue;
      this.columns.push({ table, name: column.name });
      return true;
    }
    return false;
  }

  private markUnsure(relation: Oid, reason: string, step: LoadStep, error: SqlError | null, isReported = true): void {
    this.log.unsure.push({ reason, location: step.statement.location, relation, isGuess: true });
    this.note(relation, reason, step, error, isReported);
  }

  private note(relation: Oid, reason: string, step: LoadStep, error: SqlError | null, isReported = true): void {
    const { log } = this;
    if (!log.caveats.has(relation)) log.caveats.set(relation, reason);
    if (error) log.report("error", `${error.message}. ${reason}`, locateError(step, error));
    else if (isReported) log.report("warning", reason, step.statement.location);
  }

  private async columnNames(oid: Oid): Promise<string[]> {
    const rows = await this.target.db.rows(`select attname from pg_catalog.pg_attribute where attrelid = ${oid}`);
    return rows.flatMap(({ attname }) => attname ?? []);
  }
}
