import { LIMITS, megabytes, thousands } from "../core/limits";
import type { Supervision } from "../core/progress";
import { type CheckRequest, COMMANDS, type Diagnostic, type Finding } from "../core/types";
import { resolveIntent } from "../program/intent/resolve";
import { EffectAnalysis } from "../program/ir/effect-analysis";
import { lowerProgram } from "../program/ir/program";
import type { EffectSummary } from "../program/ir/types";
import { relationOf } from "../schema/catalog/lookup";
import type { Relation } from "../schema/catalog/types";
import type { LoadedSchema } from "../schema/database/load";
import { APPLICATION_ROLE_ASSUMPTION } from "../schema/database/platform/application-role";
import { isReadByRules, rulesTrustMetadata } from "../verify/checks/rule-settings";
import type { Analysis } from "../verify/checks/types";
import type { AnalyzedSchema } from "../verify/encode/context";
import { trustableOf } from "../verify/routes/entry-points";
import { exposureOf } from "../verify/routes/exposure";
import { Routes } from "../verify/routes/routes";
import { blockedIntent } from "./blocked-intent";
import { readApp } from "./calls/read-app";
import { describeTask } from "./progress";

export interface PreparedAnalysis {
  /** Null if no table loaded, or the intent has an error. The diagnostics then say so. */
  readonly analysis: Analysis | null;
  readonly findings: readonly Finding[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Lowers a loaded schema's code and resolves its intent, so that its cells can be verified. */
export async function prepareAnalysis(
  loaded: LoadedSchema,
  request: CheckRequest,
  supervision: Supervision,
): Promise<PreparedAnalysis> {
  const { db, catalog, platform } = loaded;
  const excess = exceededLimit(loaded, request);
  if (excess) return { analysis: null, findings: [], diagnostics: [...loaded.diagnostics, excess] };
  supervision.onActivity({ key: "read:code", stage: "reading", label: "Reading policies and functions" });
  const program = await lowerProgram(db, catalog);
  supervision.onActivity({ key: "read:intent", stage: "reading", label: "Reading the intent" });
  const { intent, ...resolved } = await resolveIntent({
    db,
    catalog,
    program,
    platform,
    unjudged: loaded.placeholders,
    text: request.intent,
    fileName: request.intentName,
    signup: request.signup,
  });
  const { app, ...read } = readApp(request, catalog, supervision);
  const findings = [...read.findings, ...resolved.findings];
  const diagnostics = [...loaded.diagnostics, ...resolved.diagnostics, ...read.diagnostics];
  if (!intent) {
    const blocked = blockedIntent(resolved.diagnostics, loaded.failures, request);
    return blocked
      ? { analysis: null, findings: [], diagnostics: [...loaded.diagnostics, blocked] }
      : { analysis: null, findings, diagnostics };
  }
  if (intent.tables.size === 0) return { analysis: null, findings, diagnostics: [...diagnostics, ...noTables(loaded)] };

  const trusted = new Set([...intent.trusted.functions, ...intent.trusted.views]);
  const effects = new EffectAnalysis(catalog, program, isReadByRules(catalog, program, intent));
  const schema = {
    catalog,
    program,
    platform,
    server: loaded.server,
    accessTokenHook: request.accessTokenHook,
    rulesTrustMetadata: rulesTrustMetadata(catalog, effects, intent),
    ...exposureOf(catalog, request, app?.calls),
    trusted,
    effects,
  };
  const routes = new Routes(schema, intent.callers.roles);
  const reached = [...intent.guarded].filter(([oid]) => isReached(schema, routes, relationOf(catalog, oid)));
  const tables = new Map([...intent.tables, ...reached]);
  const analysis: Analysis = {
    schema,
    intent: { ...intent, tables },
    routes,
    app,
    db,
    supervision,
    labelOf: describeTask,
    assumesApplicationRole: loaded.assumptions.includes(APPLICATION_ROLE_ASSUMPTION),
    progress: { done: 0, total: tables.size * COMMANDS.length },
    smtlib: request.smtlib ?? false,
    isPartial: loaded.failures.some(({ affects }) => affects !== "nothing"),
    memo: new Map(),
  };
  return { analysis, findings, diagnostics };
}

/** Checks the limits that can't be checked on the SQL's text. A loop, for example, may create any number of tables. */
function exceededLimit({ catalog }: LoadedSchema, { intent = "" }: CheckRequest): Diagnostic | null {
  const refusal = (source: Diagnostic["source"], excess: string): Diagnostic => ({
    severity: "error",
    source,
    message: `${excess} Nothing was checked.`,
    location: null,
  });
  if (intent.length > LIMITS.inputSize)
    return refusal(
      "intent",
      `The intent is ${megabytes(intent.length)}, and the limit is ${megabytes(LIMITS.inputSize)}.`,
    );
  const tables = [...catalog.relations.values()].filter(({ origin, view }) => origin === "app" && !view).length;
  return tables > LIMITS.tables
    ? refusal("sql", `The SQL makes ${thousands(tables)} tables, and the limit is ${thousands(LIMITS.tables)}.`)
    : null;
}

function noTables({ statementCount, diagnostics }: LoadedSchema): Diagnostic[] {
  // Refused input already has an error that says why.
  if (statementCount === 0 && diagnostics.some(({ severity }) => severity === "error")) return [];
  const message =
    statementCount === 0
      ? "There is no SQL to check."
      : "The SQL creates no table and no storage policy, so nothing was checked.";
  return [{ severity: "error", source: "sql", message, location: null }];
}

/** Whether a caller's statement, or a view or function that they can use, names a table of the platform. */
function isReached({ program, effects }: AnalyzedSchema, routes: Routes, table: Relation): boolean {
  const names = ({ reads, writes }: EffectSummary): boolean => reads.has(table.oid) || writes.has(table.oid);
  return routes.entries.some((entry) => {
    const object = trustableOf(entry);
    if (entry.kind === "statement" && entry.relation === table) return true;
    // A trigger may copy an account's address into a row that others read.
    const isOnAppTable = entry.kind === "statement" && entry.relation.origin === "app" && names(entry.effects);
    const triggers = isOnAppTable ? (program.relations.get(entry.relation.oid)?.triggers ?? []) : [];
    if (triggers.some(({ body }) => names(effects.of(body.statements)))) return true;
    return object !== null && (object.origin === "app" || object.schema === table.schema) && names(entry.effects);
  });
}
