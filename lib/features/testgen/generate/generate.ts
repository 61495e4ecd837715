import type { Command } from "../../../core/types";
import { count } from "../../../core/words";
import type { TableIntent } from "../../../program/intent/types";
import { relationOf, tableName } from "../../../schema/catalog/lookup";
import { SandboxCrash } from "../../../schema/connection";
import { type Coverage, SIZES, type TestCase } from "../types";
import { attackTest } from "./attacks";
import { type CaseCandidate, Cases } from "./cases";
import { tableProblems } from "./checked-tables";
import {
  branches,
  flaggedRows,
  namedElsewhere,
  nearMisses,
  otherCallers,
  ownersCases,
  protectedColumns,
} from "./edges";
import { functionGuards } from "./function-guards";
import { columnsToGuard, guardingConjuncts } from "./guards";
import { selfPromotions, throughTriggers } from "./indirect-writes";
import type { TestBuilder } from "./test-builder";
import { constraintViolations, otherRoutes, upserts } from "./variations";

export interface Generated {
  readonly tests: readonly TestCase[];
  readonly notes: readonly string[];
}

/** One of each kind in turn, so that a count that cuts the list short still has some of every kind. */
function* interleaved(kinds: readonly Generator<CaseCandidate>[]): Generator<CaseCandidate> {
  for (let left = kinds; left.length > 0; ) {
    const next = left.map((kind) => ({ kind, step: kind.next() })).filter(({ step }) => !step.done);
    for (const { step } of next) yield step.value;
    left = next.map(({ kind }) => kind);
  }
}

/**
 * An allowed and a denied case for each command. If the command leaks, the leak is the denied case, so even the
 * smallest suite fails.
 */
function* bothWays(cases: Cases, commands: readonly Command[], notes: Set<string>): Generator<CaseCandidate> {
  for (const command of commands) {
    yield () => cases.plainlyAllowed(command);
    yield async () => {
      const attacks = tableProblems(await cases.builder.checked.verifierOf(cases.cell(command)));
      for (const attack of attacks) {
        const made = await attackTest(cases, attack);
        if (made) return made;
      }
      if (attacks.length > 0)
        notes.add(
          `${tableName(cases.table)}: the check finds a leak in ${command.toUpperCase()} that no request can repeat. --regressions writes a test for it.`,
        );
      return cases.plainlyDenied(command);
    };
  }
}

function* candidatesFor(cases: Cases, coverage: Coverage, notes: Set<string>): Generator<CaseCandidate> {
  yield* bothWays(cases, ["select", "insert"], notes);
  if (coverage === "basic") return;
  yield* bothWays(cases, ["update", "delete"], notes);
  if (coverage === "crud") return;
  const kinds = [
    otherCallers,
    ownersCases,
    protectedColumns,
    columnsToGuard,
    branches,
    nearMisses,
    namedElsewhere,
    otherRoutes,
    functionGuards,
    guardingConjuncts,
    selfPromotions,
    throughTriggers,
    flaggedRows,
    constraintViolations,
  ];
  yield* interleaved(kinds.map((kind) => kind(cases)));
  yield* upserts(cases);
}

export async function generateFor(
  builder: TestBuilder,
  intent: TableIntent,
  coverage: Coverage,
  wanted?: number,
): Promise<Generated> {
  const { schema, supervision, progress } = builder.analysis;
  const table = relationOf(schema.catalog, intent.table);
  const name = tableName(table);
  const tests = new Map<string | undefined, TestCase>();
  const notes = new Set<string>();
  let index = 0;
  const cases = new Cases(builder, table, intent);
  for (const candidate of candidatesFor(cases, wanted === undefined ? coverage : "edge", notes)) {
    if (tests.size === wanted) break;
    const key = `case:${name} ${index++}`;
    if (supervision.abandoned.has(key)) {
      notes.add(`${name}: a case did not finish in time, and was left out.`);
      continue;
    }
    supervision.onActivity({ key, stage: "proving", label: `Finding cases for ${name}`, ...progress });
    const made = await candidate().catch((error: unknown) => {
      if (error instanceof SandboxCrash) throw error;
      notes.add(
        `${name}: Hedgerow failed on a case, which was left out (${error instanceof Error ? error.message : error}).`,
      );
    });
    if (made && !tests.has(made.test.id) && builder.isNew(made.test)) tests.set(made.test.id, made.test);
  }
  const size = wanted ?? SIZES[coverage];
  if (tests.size < size) {
    const why = wanted === undefined && coverage !== "edge" ? ", as when a rule allows everyone or no one" : "";
    notes.add(`${name}: ${count(tests.size, "distinct case")} found, and not ${size}${why}.`);
  }
  return { tests: [...tests.values()], notes: [...notes] };
}
