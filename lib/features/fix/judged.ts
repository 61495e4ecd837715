/**
 * What a check found, for the remedies. An inferred rule starts as the owner's alone, and the check widens it by what
 * it takes as meant: admins, published rows, forms. A fix must keep all of that, so remedies get the widened rules.
 */

import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import type { CellVerifier } from "../../verify/checks/cell-verifier";
import { memoized } from "../../verify/checks/memo";
import type { Analysis, Counterexample } from "../../verify/checks/types";

export function asJudged(analysis: Analysis, verifiers: readonly CellVerifier[]): Analysis {
  return memoized(analysis, "fix judged", () => {
    const tables = new Map(analysis.intent.tables);
    for (const { cell } of verifiers) {
      const { table, command, intent } = cell;
      const known = must(tables.get(table.oid));
      tables.set(table.oid, {
        ...known,
        rules: { ...known.rules, [command]: intent.rules[command] },
        visible: command === "select" ? intent.visible : known.visible,
      });
    }
    analysis.memo.set(VERIFIERS, verifiers);
    return { ...analysis, intent: { ...analysis.intent, tables } };
  });
}

const VERIFIERS = "fix verifiers";

/** The attacks that are problems, in an analysis that `asJudged` gave. */
export function allProblems(analysis: Analysis): readonly Counterexample[] {
  return memoized(analysis, "fix problems", () =>
    (must(analysis.memo.get(VERIFIERS)) as readonly CellVerifier[])
      .flatMap(({ attacks }) => attacks.filter(({ harm }) => harm.isProblem))
      .map(({ counterexample }) => counterexample),
  );
}

export function problemsOn(analysis: Analysis, table: Relation): readonly Counterexample[] {
  return memoized(analysis, `fix problems ${table.oid}`, () =>
    allProblems(analysis).filter(({ cell }) => cell.table === table),
  );
}
