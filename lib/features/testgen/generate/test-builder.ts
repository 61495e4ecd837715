/** Turns drafts into tests, by running each on Postgres and dropping duplicates. */

import { SQLSTATE } from "../../../core/sql/sqlstate";
import { tableName } from "../../../schema/catalog/lookup";
import type { Oid } from "../../../schema/catalog/types";
import { brokenFor } from "../../../verify/checks/broken";
import type { CellCondition } from "../../../verify/checks/condition";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { isDirect } from "../../../verify/routes/entry-points";
import { type CandidateModel, type Confirmation, solve } from "../../../verify/solve";
import type { Observation } from "../harness";
import { isDenied, isPermitted, judge } from "../judge";
import { planTest } from "../plan";
import { addressOf } from "../rest";
import { observe, type Runner } from "../run";
import type { TestCase } from "../types";
import { CheckedTables } from "./checked-tables";
import { draftOf, type TestDraft } from "./draft";
import {
  bodyOf,
  type Expectation,
  pickColumns,
  refusalsOf,
  whenAllowed,
  whenDenied,
  whenNotStored,
} from "./expectation";

export const LOCKED_OUT = "The intent allows this, and the schema refuses it.";
const IN_QUESTION = "The schema allows this, and the rule is only inferred. Say in the intent whether it is meant.";

/** A case's name, description and priority. */
export interface Label {
  readonly cell: Cell;
  /** Unique among the cell's cases, and stable between runs. */
  readonly name: string;
  readonly description: string;
  readonly priority: "high" | "medium" | "low";
}

export interface BuiltTest {
  readonly draft: TestDraft;
  readonly test: TestCase;
}

export class TestBuilder {
  private readonly seen = new Set<string>();

  readonly checked: CheckedTables;

  constructor(
    public analysis: Analysis,
    private readonly runner: Pick<Runner, "evaluate">,
  ) {
    this.checked = new CheckedTables(analysis);
  }

  /** Checks the tables, so that no test is written against access that the check takes as meant. */
  async prepare(tables: readonly Oid[]): Promise<void> {
    await this.checked.check(tables);
    this.analysis = this.checked.widened;
  }

  /** Whether no earlier test has the same rows, caller and request. */
  isNew({ method, path, body, queryParams, headers, caller, seed, before }: TestCase): boolean {
    const key = JSON.stringify([method, path, body, queryParams, headers, caller, seed, before]);
    return !this.seen.has(key) && Boolean(this.seen.add(key));
  }

  /** Solves a condition, and returns the first result that `accept` builds from a model. */
  async solve<T>(build: () => CellCondition, accept: (draft: TestDraft) => Promise<T | null>): Promise<T | null> {
    const confirm = async (question: CellCondition, { values }: CandidateModel): Promise<Confirmation<T>> => {
      const draft = await draftOf(question, values);
      const made = draft && (await accept(draft));
      return made ? { kind: "confirmed", counterexample: made } : { kind: "rejected", failure: { kind: "no-test" } };
    };
    try {
      const solution = await solve(this.analysis.db, build, confirm, { maxReplays: 3, explainBy: "first-model" });
      return solution.kind === "confirmed" ? solution.counterexample : null;
    } catch (error) {
      // A model's value for a JSON column may not be JSON.
      if (error instanceof SyntaxError) return null;
      throw error;
    }
  }

  /** Null unless the rule permits the request. If the schema then refuses it, the test is a TODO, or null. */
  async allowed(label: Label, draft: TestDraft, mayBeLockedOut: boolean): Promise<BuiltTest | null> {
    const { cell } = label;
    let test = testOf(label, draft, whenAllowed(cell, draft));
    if (!isPermitted(await judge(this.analysis, test, true))) return null;
    let seen = await this.observe(test);
    if (seen.problem !== "" && seen.status === test.expectedStatus && cell.table.triggers.length > 0) {
      test = await this.withoutRewrittenColumns(label, draft, test);
      seen = await this.observe(test);
    }
    if (seen.problem === "") return { draft, test };
    if (!mayBeLockedOut || seen.status === undefined || seen.status === 409) return null;
    // A command that always fails is BROKEN, so its test fails rather than being a TODO.
    const isBroken = seen.status >= 500 || (await brokenFor(this.analysis, cell)) !== null;
    return { draft, test: isBroken ? test : { ...test, todo: LOCKED_OUT } };
  }

  /** Null unless the rule denies a request that would otherwise work. It fails where the schema lets it through. */
  async denied(label: Label, draft: TestDraft): Promise<BuiltTest | null> {
    const test = testOf(label, draft, whenDenied(label.cell, draft, true));
    if (!isDenied(await judge(this.analysis, test, false))) return null;
    const seen = await this.observe(test);
    if (seen.status === undefined || seen.status === 409) return null;
    if (seen.problem === "") return { draft, test: expecting(test, seen.status) };
    // A trigger may let the write through, and store what the rule permits in its place.
    if (draft.method !== "GET" && seen.status < 300 && !isDenied(await judge(this.analysis, test, true))) {
      const harmless = expecting(test, seen.status);
      return (await this.observe(harmless)).problem === "" ? { draft, test: harmless } : null;
    }
    const leak = await this.asLeak(label.cell, test, seen);
    return leak && { draft, test: leak };
  }

  /**
   * For a write that no rule denies but no app would want, such as a self-granted role. Null unless the schema refuses
   * it.
   */
  async refused(label: Label, draft: TestDraft): Promise<BuiltTest | null> {
    return this.ifPassing(label, draft, whenDenied(label.cell, draft, true));
  }

  /** For a write that sets a guarded column. Null unless the schema refuses it, or stores another value. */
  async guarded(label: Label, draft: TestDraft, column: string): Promise<BuiltTest | null> {
    const alone = draft.target ? { ...draft, body: pickColumns(bodyOf(draft), (name) => name === column) } : draft;
    const expectation = whenNotStored(label.cell, alone, column);
    return expectation && this.ifPassing(label, alone, expectation);
  }

  /**
   * For a request that aims at a denied row through a view, a function or another table. No rule can be evaluated on
   * such a request, so it is a test only if it does no harm today.
   */
  indirect(label: Label, draft: TestDraft): Promise<BuiltTest | null> {
    return this.ifPassing(label, draft, whenDenied(label.cell, draft, false));
  }

  /** For a write that the rule permits and a constraint refuses, with this SQLSTATE. */
  async invalid(label: Label, draft: TestDraft, code: string): Promise<BuiltTest | null> {
    const test = testOf(label, draft, {
      expectedStatus: [SQLSTATE.FOREIGN_KEY_VIOLATION, SQLSTATE.UNIQUE_VIOLATION].includes(code) ? 409 : 400,
      // A policy may come to refuse the row before the constraint sees it.
      otherStatuses: refusalsOf(draft).slice(0, 1),
      expectedRows: [],
    });
    return (await this.observe(test)).code === code ? { draft, test } : null;
  }

  observe(test: TestCase): Promise<Observation> {
    return observe(this.runner, planTest(this.analysis.schema, test));
  }

  /**
   * Under an inferred rule, access fails a test only if the check calls it a problem. It is a TODO if the check asks
   * about it, and otherwise no test.
   */
  async asLeak(cell: Cell, test: TestCase, { status = 0 }: Observation): Promise<TestCase | null> {
    if (cell.intent.rules[cell.command].source === "declared" || status >= 500) return test;
    const { attacks } = await this.checked.verifierOf(cell);
    const alike = attacks.filter(
      ({ counterexample: { entry, setup, violation, role } }) =>
        isDirect(this.analysis.schema, entry, cell.table, cell.command) &&
        setup.length === 0 &&
        violation.kind !== "protected" &&
        (role === test.caller.role || role === "anon"),
    );
    if (alike.length === 0) return null;
    return alike.every(({ harm }) => harm.isProblem) ? test : { ...test, todo: IN_QUESTION };
  }

  /** Whether a request's filter alone would keep it from its target. */
  async isHidden(label: Label, draft: TestDraft): Promise<boolean> {
    const read = { ...draft, method: "GET", ...addressOf(label.cell.table, "GET"), body: null } as const;
    const { rows = [] } = await this.observe(testOf(label, read, { expectedStatus: 200, expectedRows: null }));
    return rows.length === 0;
  }

  private async ifPassing(label: Label, draft: TestDraft, expectation: Expectation): Promise<BuiltTest | null> {
    const test = testOf(label, draft, expectation);
    const { status, problem } = await this.observe(test);
    return status !== undefined && problem === "" ? { draft, test: expecting(test, status) } : null;
  }

  /** Stops expecting the columns that a trigger overwrites, such as a timestamp or the caller's id. */
  private async withoutRewrittenColumns(label: Label, draft: TestDraft, test: TestCase): Promise<TestCase> {
    const sent = bodyOf(draft);
    const withOnly = (columns: readonly string[]): TestCase =>
      testOf(
        label,
        draft,
        whenAllowed(label.cell, { ...draft, body: pickColumns(sent, (column) => columns.includes(column)) }),
      );
    const kept: string[] = [];
    for (const column of Object.keys(sent)) {
      if ((await this.observe(withOnly([...kept, column]))).problem === "") kept.push(column);
    }
    return kept.length > 0 || draft.method === "POST" ? withOnly(kept) : test;
  }
}

/**
 * Makes `status` the expected one. The intent decides whether a request is refused, and the schema only decides how.
 */
export function expecting(test: TestCase, status: number): TestCase {
  const accepted = new Set([test.expectedStatus, ...(test.otherStatuses ?? refusalsOf(test))]);
  return status === test.expectedStatus
    ? test
    : { ...test, expectedStatus: status, otherStatuses: [...accepted].filter((other) => other !== status) };
}

export function testOf(
  { cell, name, description, priority }: Label,
  draft: TestDraft,
  expectation: Expectation,
): TestCase {
  const { method, path, body, queryParams, headers, beyondRest, caller, seed, before } = draft;
  const { expectedStatus, otherStatuses, ...rest } = expectation;
  const test = {
    id: `${tableName(cell.table)} ${cell.command} ${name}`,
    description,
    method,
    path,
    body,
    queryParams,
    headers,
    beyondRest,
    expectedStatus,
    otherStatuses,
    priority,
    caller,
    seed,
    before,
    ...rest,
  };
  return Object.fromEntries(Object.entries(test).filter(([, value]) => value !== undefined)) as TestCase;
}
