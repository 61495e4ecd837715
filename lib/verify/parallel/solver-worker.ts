/**
 * A solver worker goes through cells as the engine does, on a copy of the schema, and reports the answer to each query
 * that takes no replay. It decides nothing: the engine asks the same queries later, and finds them answered.
 */

import { type Endpoint, expose } from "comlink";
import { loadModule } from "libpg-query";
import { UNSUPERVISED } from "../../core/progress";
import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { EffectAnalysis } from "../../program/ir/effect-analysis";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import type { SqlOutcome } from "../../schema/connection";
import { type BudgetRound, budgetOf } from "../checks/budget";
import { solvedAhead } from "../checks/cache/solved-ahead";
import { checkCell } from "../checks/cell";
import { CellVerifier } from "../checks/cell-verifier";
import { isReadByRules } from "../checks/rule-settings";
import type { Analysis } from "../checks/types";
import type { AnalyzedSchema } from "../encode/context";
import { Routes } from "../routes/routes";

/** What a worker needs of an analysis, as plain data. */
export interface PortableAnalysis
  extends Pick<Analysis, "intent" | "app" | "smtlib" | "assumesApplicationRole" | "isPartial"> {
  readonly schema: Omit<AnalyzedSchema, "effects">;
}

/** Runs SQL that changes nothing, in the engine's Postgres. */
export type RemoteQuery = (method: "trial" | "lookUp", sql: string) => Promise<SqlOutcome>;

export interface SolverService {
  load(portable: PortableAnalysis, query: RemoteQuery): Promise<void>;
  solveCell(table: Oid, command: Command, round: BudgetRound): Promise<[string, unknown][]>;
}

export function serveSolver(endpoint: Endpoint): void {
  let analysis: Analysis | undefined;
  const service: SolverService = {
    async load(portable, query): Promise<void> {
      await loadModule();
      analysis = analysisOf(portable, query);
    },
    async solveCell(oid, command, round): Promise<[string, unknown][]> {
      const own = must(analysis);
      const cell = { table: relationOf(own.schema.catalog, oid), command, intent: must(own.intent.tables.get(oid)) };
      budgetOf(own).round = round;
      await checkCell(new CellVerifier(own, cell));
      return solvedAhead(own).takeNew();
    },
  };
  expose(service, endpoint);
}

function analysisOf(portable: PortableAnalysis, query: RemoteQuery): Analysis {
  const { intent } = portable;
  const { catalog, program } = portable.schema;
  const effects = new EffectAnalysis(catalog, program, isReadByRules(catalog, program, intent));
  const schema = { ...portable.schema, effects };
  const refuse = (): never => {
    throw new Error("Internal error: a solver worker may not change the database");
  };
  const analysis: Analysis = {
    ...portable,
    schema,
    routes: new Routes(schema, intent.callers.roles),
    db: { trial: (sql) => query("trial", sql), lookUp: (sql) => query("lookUp", sql), run: refuse, rows: refuse },
    supervision: UNSUPERVISED,
    labelOf: () => "",
    progress: { done: 0, total: 0 },
    memo: new Map(),
  };
  solvedAhead(analysis).isWorker = true;
  return analysis;
}
