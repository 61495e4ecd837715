/** Proves cells a second time, in the schema that a statement's other plausible outcome gives. */

import { COMMANDS, type Command } from "../core/types";
import { asRule } from "../program/intent/rule-text";
import { EffectAnalysis } from "../program/ir/effect-analysis";
import { lowerProgram } from "../program/ir/program";
import { tableName } from "../schema/catalog/lookup";
import type { Catalog, Oid } from "../schema/catalog/types";
import type { AlternativeSchema } from "../schema/database/failures/types";
import type { CellVerifier } from "../verify/checks/cell-verifier";
import { verifyCells } from "../verify/checks/cells";
import { isReadByRules } from "../verify/checks/rule-settings";
import type { Analysis, Cell } from "../verify/checks/types";
import { Routes } from "../verify/routes/routes";

/** The cells among `proved` whose twins pass `proofTest` in the alternative schema, each with its twin. */
export function provedInAlternative(
  analysis: Analysis,
  alternative: AlternativeSchema,
  proved: readonly CellVerifier[],
  proofTest: (other: Analysis) => (twin: CellVerifier) => boolean,
): Promise<{ ours: CellVerifier; twin: CellVerifier }[]> {
  const { db, intent, supervision } = analysis;
  supervision.onActivity({ key: "read:alternative", stage: "reading", label: "Reading the repeated definitions" });
  return alternative.use(async (catalog) => {
    const program = await lowerProgram(db, catalog);
    const effects = new EffectAnalysis(catalog, program, isReadByRules(catalog, program, intent));
    const schema = { ...analysis.schema, catalog, program, effects };
    const routes = new Routes(schema, intent.callers.roles);
    const other: Analysis = {
      ...analysis,
      schema,
      routes,
      smtlib: false,
      progress: { ...analysis.progress },
      memo: new Map(),
    };
    const mayCascade = (command: Command): boolean => command === "update" || command === "delete";
    const parents = withAncestors(
      catalog,
      proved.filter(({ cell }) => mayCascade(cell.command)).map(({ cell }) => cell.table.oid),
    );
    const only = (table: Oid, command: Command): boolean =>
      (mayCascade(command) && parents.has(table)) ||
      proved.some(({ cell }) => cell.table.oid === table && cell.command === command);
    const count = [...intent.tables.keys()].flatMap((table) =>
      COMMANDS.filter((command) => only(table, command)),
    ).length;
    other.progress.done = Math.max(0, other.progress.done - count);
    const { verifiers } = await verifyCells(other, () => {}, { only });
    const keyOf = ({ cell }: CellVerifier): string => `${tableName(cell.table)} ${cell.command}`;
    const twins = new Map(verifiers.map((verifier) => [keyOf(verifier), verifier]));
    const isProved = proofTest(other);
    return proved.flatMap((ours) => {
      const twin = twins.get(keyOf(ours));
      return twin && isProved(twin) ? { ours, twin } : [];
    });
  });
}

/** The text of a rule that holds in every schema. An inferred rule follows the policies, so the twins' may differ. */
export function ruleOfAll(ours: Cell, twins: readonly Cell[]): string {
  const { sql, text, branches } = ours.intent.rules[ours.command];
  const theirs = new Set(
    twins.flatMap(({ intent, command }) => intent.rules[command].branches.map((each) => each.sql)),
  );
  const further = [...theirs].filter((other) => other !== "false" && !branches.some((each) => each.sql === other));
  if (sql === "true" || further.length === 0) return text;
  if (theirs.has("true")) return "public";
  return [...(sql === "false" ? [] : [text]), ...further.map((other) => asRule(other, ours.table, []))].join(" or ");
}

/** Adds the tables whose writes cascade to these, since a cascade's proof rests on the parent's cell. */
function withAncestors(catalog: Catalog, tables: readonly Oid[]): Set<Oid> {
  const found = new Set(tables);
  for (const oid of found) {
    for (const { target, onDelete, onUpdate } of catalog.relations.get(oid)?.foreignKeys ?? [])
      if (onDelete !== "none" || onUpdate !== "none") found.add(target);
  }
  return found;
}
