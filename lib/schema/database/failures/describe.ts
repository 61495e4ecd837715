import { SQLSTATE } from "../../../core/sql/sqlstate";
import { COMMANDS, type Command, type Diagnostic } from "../../../core/types";
import { tableName } from "../../catalog/lookup";
import type { Catalog } from "../../catalog/types";
import type { SqlError } from "../../connection";
import { outermost, splitRunOn } from "../../input/blocks";
import { classify, findWords, type WrittenName } from "../../input/classify";
import type { AppliedStep } from "../applied-step";
import { isTransactionAction, type LoadStep } from "../plan";
import { Footprint } from "./footprint";
import { locateError } from "./locate";
import { NameIndex } from "./names";
import { isNoOp } from "./no-op";
import { DUPLICATE } from "./repeated";
import { FootprintTracer } from "./trace";
import type { FailedStatement, FailureScope } from "./types";

export interface FailureReport {
  readonly failures: FailedStatement[];
  readonly diagnostics: Diagnostic[];
  readonly missingTables: string[];
}

export function describeFailures(applied: readonly AppliedStep[], catalog: Catalog): FailureReport {
  const failed = applied.flatMap(({ step, error }, at) => (error ? [{ step, error, at }] : []));
  if (failed.length === 0) return { failures: [], diagnostics: [], missingTables: [] };
  const index = new NameIndex(catalog, applied);
  return {
    failures: failed.map(({ step, error, at }) => ({
      location: step.statement.location,
      error,
      kind: step.head.object ?? (step.head.verb || "statement"),
      affects: scopeOf(step, error, index, at),
      ...policyOf(step, error, index, at),
    })),
    diagnostics: failed.map(({ step, error }) => ({
      severity: "error",
      source: "sql",
      message: error.hint ? `${error.message}. ${error.hint}` : error.message,
      location: locateError(step, error),
    })),
    missingTables: [...new Set(failed.flatMap(({ step, error, at }) => missingTablesOf(step, error, index, at)))],
  };
}

function scopeOf(step: LoadStep, error: SqlError, index: NameIndex, at: number): FailureScope {
  const { statement, head, action } = step;
  if (isTransactionAction(action) || (statement.isMeta && head.verb !== "copy")) return "everything";
  if (isNoOp(step, error, index, at)) return "nothing";
  const footprint = new Footprint(index, at);
  const tracer = new FootprintTracer(footprint);
  if (statement.text.includes("\0")) footprint.everything();
  else if (statement.isMeta) tracer.statement(statement.tokens.slice(1));
  else if (error.code === SQLSTATE.SYNTAX_ERROR || action.kind === "fail") tracer.unparsed(statement);
  else tracer.statement(statement.tokens);
  // A select policy also applies to writes that read. A duplicate might have replaced a policy for any command.
  const command = error.code === SQLSTATE.SYNTAX_ERROR || DUPLICATE.includes(error.code) ? null : policyCommand(step);
  return footprint.scope(command === null || command === "all" || command === "select" ? undefined : [command]);
}

function policyCommand({ statement, head }: LoadStep): Command | "all" | null {
  if (head.object !== "policy" || head.verb !== "create") return null;
  const clauses = outermost(statement.tokens.slice(head.rest));
  return COMMANDS.find((command) => findWords(clauses, "for", command) >= 0) ?? "all";
}

function policyOf(step: LoadStep, error: SqlError, index: NameIndex, at: number): Pick<FailedStatement, "policy"> {
  const { head } = step;
  if (head.object !== "policy" || head.verb === "drop" || !head.name) return {};
  const column = /^column (?:"(.*)"|[^.]*\.(.*)) does not exist$/s.exec(error.message);
  return {
    policy: {
      name: head.name.name,
      table: (head.table && index.relations(head.table, at)[0]?.oid) ?? null,
      missingColumn: error.code === SQLSTATE.UNDEFINED_COLUMN ? (column?.[1] ?? column?.[2] ?? null) : null,
      command: policyCommand(step),
    },
  };
}

function missingTablesOf({ head, statement }: LoadStep, error: SqlError, index: NameIndex, at: number): string[] {
  if (head.verb === "drop" || (["sequence", "index"].includes(head.object ?? "") && !head.table)) return [];
  const names: (WrittenName | null)[] = [head.table, head.object === "table" ? head.name : null];
  if (error.code === SQLSTATE.SYNTAX_ERROR) {
    names.push(
      ...splitRunOn(statement.tokens)
        .map(classify)
        .map((part) => (part.object === "table" && part.verb === "create" ? part.name : null)),
    );
  }
  const reported =
    error.code === SQLSTATE.UNDEFINED_TABLE
      ? /^relation "(?:([^.]*)\.)?(.*)" does not exist$/s.exec(error.message)
      : null;
  if (reported?.[2] && !reported[2].endsWith("_seq")) names.push({ schema: reported[1] ?? null, name: reported[2] });
  const isDroppedLater = (name: WrittenName): boolean =>
    index.applied
      .slice(at)
      .some(
        ({ step }) => step.head.verb === "drop" && step.head.object === "table" && step.head.name?.name === name.name,
      );
  return names
    .filter((name) => name !== null)
    .filter((name) => index.relations(name, at).length === 0 && !isDroppedLater(name))
    .map(({ schema, name }) => tableName({ schema: schema ?? "public", name }));
}
