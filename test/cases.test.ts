import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Report } from "../lib/core/types";
import { toSmtLib } from "../lib/smt/smtlib";
import { checkAndShare, reportOn } from "./support/case-reports";
import { type Case, readCases, TRUTH_HELPERS, twinOf } from "./support/cases";
import { cellName, findingOn, verdictOf } from "./support/engine";
import { unmetLabels } from "./support/labels";
import { type NativePostgres, nativePostgresAvailable, type Run, startNativePostgres } from "./support/native-postgres";
import { listenToSolver, type SolverCall } from "./support/solver-calls";
import { isSampled } from "./support/sweep";
import { z3Answers, z3AnswersToBlocks } from "./support/z3";

/** The session, and a hash of every row and object. Sequences are left out, since no rollback rewinds them. */
const FINGERPRINT = `
  select 'fingerprint', current_user, current_setting('search_path'), coalesce(current_setting('request.jwt.claims', true), ''),
    pg_current_xact_id_if_assigned(), now() = statement_timestamp(),
    md5(string_agg(query_to_xml(format('select t::text from %s t order by 1', oid::regclass), true, false, '')::text, '' order by oid))
  from pg_class
  where relkind in ('r', 'm') and relispopulated and oid >= 16384
    or oid = any ('{pg_authid, pg_auth_members, pg_policy, pg_trigger, pg_constraint, pg_namespace}'::regclass[]);`;

/** Prints a script that puts every sequence back where it is now. */
const MARK_SEQUENCES = `
  select format('select format(''select setval(%%L, %%s, %%L);'', %L, last_value, is_called) from %1$s', oid::regclass)
  from pg_class where relkind = 'S' \\gexec`;

const ORACLE = { tags: ["oracle"] };

const cases = readCases();
const hasPostgres = nativePostgresAvailable();
let postgres: NativePostgres;

beforeAll(async () => {
  if (hasPostgres) postgres = await startNativePostgres();
});
afterAll(() => postgres?.stop());

/** Twins ask many of the same queries, so Z3's answers are kept. */
const z3Said = new Map<string, string>();

async function askZ3(blocks: string[]) {
  const unasked = [...new Set(blocks)].filter((block) => !z3Said.has(block));
  const answers = await z3AnswersToBlocks(unasked);
  for (const [index, block] of unasked.entries()) z3Said.set(block, answers[index] ?? "no answer");
  return blocks.map((block) => z3Said.get(block));
}

function attacksIn({ findings }: Report) {
  return findings.flatMap((finding) =>
    finding.reproduction ? [{ cell: cellName(finding), verdict: finding.verdict, script: finding.reproduction }] : [],
  );
}

async function expectReproductionsToWork(run: Run, report: Report) {
  for (const { cell, script } of attacksIn(report)) {
    const { ok, output } = await run(`${FINGERPRINT}\n${script}\n${FINGERPRINT}`);
    expect(ok, `The reproduction for ${cell} should work.\n${output}`).toBe(true);
    const [before, after] = output.match(/^fingerprint.*/gm) ?? [];
    expect(after ?? "none", `The reproduction for ${cell} should leave nothing behind`).toBe(before);
  }
}

async function expectTwinsAttacksToFail(run: Run, fixed: Case, leaky: Case) {
  for (const { cell, verdict, script } of attacksIn(await reportOn(leaky))) {
    if (verdict !== "VULNERABLE" || fixed.labels.get(cell) !== "isolated") continue;
    const { ok, output } = await run(script);
    const message = `The attack on ${cell} in ${leaky.name} should fail here`;
    expect(ok, message).toBe(false);
    // The attack must be what fails, unless the fix is a constraint that its rows break.
    expect(output, message).toMatch(/inline_code_block|violates/);
  }
}

/** By the folder of its fixed twin. */
const leakyCases = new Map(cases.map((app) => [twinOf(app)?.folder, app]));

test("every basic case has a truth.sql, and so runs on native Postgres", () => {
  expect(readCases("basics").flatMap(({ name, truth }) => (truth ? [] : name))).toEqual([]);
});

describe.each(cases)("$name", (app) => {
  let report: Report;
  let calls: SolverCall[];

  beforeAll(async () => {
    ({ result: report, calls } = await listenToSolver(() => checkAndShare(app)));
  });
  afterAll(() => {
    calls = [];
  });

  test("gets its labelled answer", () => {
    expect(unmetLabels(app, report)).toEqual([]);
  });

  test("has a reproduction for every leak and every question", () => {
    for (const cell of report.results) {
      if (!["VULNERABLE", "UNKNOWN needs-intent"].includes(verdictOf(cell))) continue;
      expect(findingOn(report, cellName(cell)), cellName(cell)).toMatchObject({
        verdict: cell.verdict,
        reproduction: expect.any(String),
      });
    }
  });

  test.runIf(isSampled(app.name))("gets the same answer from Z3 to every call of the solver", ORACLE, async () => {
    const decided = calls.filter(({ answer }) => answer !== "unknown");
    const answers = await askZ3(decided.map(({ formulas }) => toSmtLib(formulas)));
    expect(answers).toEqual(decided.map(({ answer }) => answer));
    // An attack can't be found without the solver, so this shows that we were listening.
    if (report.counts.vulnerable > 0) expect(answers).toContain("sat");
  });

  test.runIf(isSampled(app.name))("has proofs whose text Z3 finds unsatisfiable", ORACLE, async () => {
    const proofs = report.results
      .filter(({ verdict }) => verdict === "ISOLATED")
      .map(({ proof }) => proof?.smtlib ?? "");
    expect(proofs).not.toContain("");
    for (const text of new Set(proofs)) {
      expect(await z3Answers(text)).toEqual((text.match(/^\(check-sat\)$/gm) ?? []).map(() => "unsat"));
    }
  });

  // Only a case with a truth.sql is known to load on native Postgres.
  if (app.truth === undefined) return;

  test.runIf(hasPostgres && isSampled(app.name))(
    "agrees with native Postgres on its reproductions and its truth.sql",
    ORACLE,
    () =>
      postgres.withSchema(
        app.schema,
        async (run) => {
          const marks = await run(MARK_SEQUENCES);
          await expectReproductionsToWork(run, report);
          const leaky = leakyCases.get(app.folder);
          if (leaky) await expectTwinsAttacksToFail(run, app, leaky);
          // Last, because it keeps what it writes.
          const { ok, output } = await run(`${marks.output}\n${TRUTH_HELPERS}\n${app.truth}`);
          expect(ok, `truth.sql should pass.\n${output}`).toBe(true);
        },
        { platform: app.platform },
      ),
  );
});
