import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Report } from "../lib/core/types";
import { smtLibScript, toSmtLib } from "../lib/smt/smtlib";
import { readCases, requestForCase, TRUTH_HELPERS, twinOf } from "./support/cases";
import { cellName, findingOn, sharedEngine, verdictOf } from "./support/engine";
import { unmetLabels } from "./support/labels";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "./support/native-postgres";
import { listenToSolver, type SolverCall } from "./support/solver-calls";
import { z3Answers } from "./support/z3";

/** The session, and a hash of every row and object. Sequences are left out, since no rollback rewinds them. */
const FINGERPRINT = `
  select 'fingerprint', current_user, current_setting('search_path'), coalesce(current_setting('request.jwt.claims', true), ''),
    pg_current_xact_id_if_assigned(), now() = statement_timestamp(),
    md5(string_agg(query_to_xml(format('select t::text from %s t order by 1', oid::regclass), true, false, '')::text, '' order by oid))
  from pg_class
  where relkind in ('r', 'm') and relispopulated and oid >= 16384
    or oid = any ('{pg_authid, pg_auth_members, pg_policy, pg_trigger, pg_constraint, pg_namespace}'::regclass[]);`;

const cases = readCases();
const hasPostgres = nativePostgresAvailable();
let postgres: NativePostgres;

beforeAll(async () => {
  if (hasPostgres) postgres = await startNativePostgres();
});
afterAll(() => postgres?.stop());

/** Twins ask many of the same questions, so Z3's answers are kept. */
const z3Said = new Map<string, string>();

async function askZ3(blocks: string[]) {
  const unasked = [...new Set(blocks)].filter((block) => !z3Said.has(block));
  const answers = await z3Answers(smtLibScript(unasked));
  for (const [index, block] of unasked.entries()) z3Said.set(block, answers[index] ?? "no answer");
  return blocks.map((block) => z3Said.get(block));
}

describe.each(cases)("$name", (app) => {
  let report: Report;
  let questions: SolverCall[];
  const attacks = () =>
    report.findings.flatMap((finding) =>
      finding.reproduction ? [{ cell: cellName(finding), verdict: finding.verdict, script: finding.reproduction }] : [],
    );
  const twin = twinOf(app);

  beforeAll(async () => {
    const request = { ...(await requestForCase(app)), smtlib: true };
    ({ result: report, calls: questions } = await listenToSolver(async () => (await sharedEngine()).check(request)));
  });
  afterAll(() => {
    questions = [];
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

  test("gets the same answer from Z3 to every call of the solver", async () => {
    const decided = questions.filter(({ answer }) => answer !== "unknown");
    const answers = await askZ3(decided.map(({ formulas }) => toSmtLib(formulas)));
    expect(answers).toEqual(decided.map(({ answer }) => answer));
    // An attack can't be found without the solver, so this shows that we were listening.
    if (report.counts.vulnerable > 0) expect(answers).toContain("sat");
  });

  test("has proofs whose text Z3 finds unsatisfiable", async () => {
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

  test.skipIf(!hasPostgres)("has reproductions that work on native Postgres and leave nothing behind", () =>
    postgres.withSchema(
      app.schema,
      async (run) => {
        for (const { cell, script } of attacks()) {
          const { ok, output } = await run(`${FINGERPRINT}\n${script}\n${FINGERPRINT}`);
          expect(ok, `${cell}\n${output}`).toBe(true);
          const [before, after] = output.match(/^fingerprint.*/gm) ?? [];
          expect(after ?? "none", cell).toBe(before);
        }
      },
      { platform: app.platform },
    ),
  );

  test.skipIf(!hasPostgres)("has a truth.sql that passes on native Postgres", async () => {
    const script = `${TRUTH_HELPERS}\n${app.truth}`;
    const { ok, output } = await postgres.withSchema(app.schema, (run) => run(script), { platform: app.platform });
    expect(ok, output).toBe(true);
  });

  if (!twin) return;
  test.skipIf(!hasPostgres)("has reproductions that fail on its fixed twin", () =>
    postgres.withSchema(
      twin.schema,
      async (run) => {
        for (const { cell, verdict, script } of attacks()) {
          if (verdict !== "VULNERABLE" || twin.labels.get(cell) !== "isolated") continue;
          const { ok, output } = await run(script);
          expect(ok, cell).toBe(false);
          // The attack must be what fails, unless the fix is a constraint that its rows break.
          expect(output, cell).toMatch(/inline_code_block|violates/);
        }
      },
      { platform: twin.platform },
    ),
  );
});
