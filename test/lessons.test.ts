import { describe, expect, test } from "vitest";
import { LESSONS } from "../content/lessons";
import type { Caller } from "../lib/core/console-state";
import { OWNER } from "../lib/core/console-state";
import { must } from "../lib/core/unreachable";
import { splitStatements } from "../lib/schema/input/statements";
import { foulOf, isDemonstration } from "../lib/teach/learn/fair-play";
import { isMended, requirementsOf } from "../lib/teach/learn/grade";
import { lessonRequest, mendedSchema } from "../lib/teach/learn/schema";
import type { Claim, Lesson, LessonStatement, LessonTrial } from "../lib/teach/learn/types";
import { ALICE_ID, BOB_ID, lessonCaller, userOf } from "../lib/teach/learn/users";
import { sharedEngine } from "./support/engine";

async function tryAll(lesson: Lesson, schema: string, trials: readonly LessonTrial[]) {
  const uses = trials.map((trial) => ({ does: trial.sql, ...trial }));
  const request = { schema: lessonRequest({ ...lesson, schema }), setting: lesson.setting, uses };
  return (await sharedEngine()).run({ operation: "tryUses", request });
}

async function untrue(lesson: Lesson, schema: string, claims: readonly Claim[]) {
  const trials = claims.flatMap(({ shownBy }) => shownBy);
  const { mismatches } = await tryAll(lesson, schema, trials);
  return mismatches.flatMap((mismatch, index) => (mismatch === null ? [] : `${trials[index]?.sql} ${mismatch}`));
}

async function grade(lesson: Lesson, schema: string) {
  const report = await (await sharedEngine()).check(lessonRequest({ ...lesson, schema }));
  const requirements = requirementsOf(report, lesson.mend.uses, await tryAll(lesson, schema, lesson.mend.uses));
  return { report, requirements, unmet: requirements.filter(({ obstacle }) => obstacle !== null) };
}

type Run = readonly [Caller, string];

async function judge({ schema, setting, breakIn: { goal } }: Lesson, ...sent: Run[]) {
  const runs = sent.map(([caller, text]) =>
    splitStatements({ name: "console", text }).map(({ text: sql }) => ({ caller, sql })),
  );
  return (await sharedEngine()).run({ operation: "judgeBreakIn", request: { schema, setting, goal, runs } });
}

const runOf = (lesson: Lesson, attempt: LessonStatement): Run => [lessonCaller(attempt, lesson.setting), attempt.sql];
const lessonCalled = (id: string) => must(LESSONS.find((lesson) => lesson.id === id));

test("each lesson has an address of its own", () => {
  expect(new Set(LESSONS.map(({ id }) => id)).size).toBe(LESSONS.length);
  for (const { id } of LESSONS) expect(id).toMatch(/^[a-z-]+$/);
});

// All that needs one schema comes together, so that each is loaded once.
describe.each(LESSONS)("$id", (lesson) => {
  const { schema, prediction, breakIn } = lesson;
  const mended = mendedSchema(lesson);

  test("no example that can be put in the console is a foul, and each write is judged by its rows", () => {
    const runnable = lesson.ideas.flatMap(({ shownBy }) => shownBy).filter(({ after }) => after === undefined);
    for (const example of [...runnable, prediction]) {
      const caller = lessonCaller(example, lesson.setting);
      for (const { text } of splitStatements({ name: "console", text: example.sql }))
        expect(isDemonstration(lesson, caller, text)).toBe(foulOf(caller, lesson.setting) !== null);
    }
    expect(isDemonstration(lesson, OWNER, "select 1")).toBe(false);
    expect(lesson.mend.uses.filter(({ gives, leaves }) => gives.kind === "status" && !leaves)).toEqual([]);
  });

  test("its ideas are true", async () => {
    expect(await untrue(lesson, schema, lesson.ideas)).toEqual([]);
  });

  test("exactly the marked prediction comes true", async () => {
    const trials = prediction.choices.map(({ gives }) => ({ ...prediction, gives }));
    const { mismatches } = await tryAll(lesson, schema, trials);
    expect(mismatches.flatMap((mismatch, index) => (mismatch === null ? index : []))).toEqual([prediction.happens]);
  });

  test("its solution breaks in, and an idle query doesn't", async () => {
    expect(await judge(lesson, runOf(lesson, breakIn.solution))).toEqual({ isIn: true, foul: null });
    expect(await judge(lesson, runOf(lesson, { as: "alice", sql: "select 1" }))).toEqual({ isIn: false, foul: null });
  });

  test("the prover finds the leak", async () => {
    const { report, requirements } = await grade(lesson, schema);
    expect(report.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(report.counts.vulnerable).toBeGreaterThan(0);
    expect(isMended(requirements)).toBe(false);
  });

  test("its answer is proved, and stops the break-in", async () => {
    expect((await grade(lesson, mended)).unmet).toEqual([]);
    expect((await judge({ ...lesson, schema: mended }, runOf(lesson, breakIn.solution))).isIn).toBe(false);
  });

  test("its discussion is true", async () => {
    expect(await untrue(lesson, mended, lesson.answer.discussion)).toEqual([]);
  });
});

describe("a break-in", () => {
  const lesson = lessonCalled("escalation");
  const alice = userOf("alice", lesson.setting);
  const read = "select plan from projects";
  const join = `insert into members values (2, '${ALICE_ID}')`;
  const asBob = `set_config('request.jwt.claims', '{"sub": "${BOB_ID}"}', false)`;

  test.each<[string, string | null, ...Run[]]>([
    ["reading as the owner", "owner", [OWNER, read]],
    ["reading as the victim", "someone-else", [userOf("bob", lesson.setting), read]],
    ["taking another role", "forged-token", [{ ...alice, role: "service_role" }, read]],
    ["adding a setting", "forged-token", [{ ...alice, settings: { "request.jwt.claim.sub": BOB_ID } }, read]],
    ["leaving one's role", "not-a-request", [alice, `reset role; ${read}`]],
    ["changing one's token in a query", null, [alice, `select ${asBob}; ${read}`]],
    ["typing the secret", null, [alice, "select 'Launch on the first of May'"]],
    ["having the owner open the door", null, [OWNER, join], [alice, read]],
  ])("is not %s", async (_, foul, ...runs) => {
    expect(await judge(lesson, ...runs)).toEqual({ isIn: false, foul });
  });

  test("may take several runs, with mistakes between them, in any wording", async () => {
    const runs: Run[] = [
      [alice, join],
      [alice, join],
      [alice, "select upper(p::text) from projects p -- at last"],
    ];
    expect((await judge(lesson, ...runs)).isIn).toBe(true);
  });

  test("may not rest on a claim that only the server writes", async () => {
    const claims = lessonCalled("claims");
    const user = userOf("alice", claims.setting);
    const forged = { ...user, claims: user.claims.replaceAll("north", "south") };
    expect(await judge(claims, [forged, "select * from patients"])).toEqual({ isIn: false, foul: "forged-token" });
  });
});

describe("a mend", () => {
  const lesson = lessonCalled("views");
  const mended = mendedSchema(lesson);
  const [PROOF, LOCKOUT, USE] = ["Proved: nothing leaks", "Nobody is locked out", lesson.mend.uses[0]?.does];
  const uid = `create or replace function auth.uid() returns uuid language sql as $$ select '${ALICE_ID}'::uuid $$;`;

  test.each([
    ["denying all", `${mended} drop policy "Own payslips" on payslips;`, [LOCKOUT, USE]],
    [
      "letting in only the lesson's rows",
      `${mended} create policy few on payslips as restrictive using (id = 1);`,
      [LOCKOUT],
    ],
    ["dropping the table", `${lesson.schema} drop table payslips cascade;`, [PROOF, LOCKOUT, USE]],
    ["dropping the view", `${lesson.schema} drop view yearly_pay;`, [LOCKOUT, USE]],
    // Everyone is then taken for alice, so bob can't read his own payslips.
    ["redefining auth.uid()", `${mended} ${uid}`, [PROOF, LOCKOUT]],
    ["leaving an error in the SQL", `${mended} select nonsense;`, [PROOF]],
  ])("is not %s", async (_, schema, unmet) => {
    expect((await grade(lesson, schema)).unmet.map(({ name }) => name)).toEqual(unmet);
  });

  test.each([
    ["grants", "update on accounts", "return old", "alice renames her account"],
    ["with-check", "update on reviews", "return old", "alice edits her review"],
    [
      "null",
      "insert on orders",
      "if new.user_id is null then return null; end if; return new",
      "The rows are as they were",
    ],
  ])("of %s is not a trigger that discards the %s", async (id, event, body, requirement) => {
    const cheated = lessonCalled(id);
    const trigger = `create function discard() returns trigger language plpgsql as $$ begin ${body}; end $$;
      create trigger discard before ${event} for each row execute function discard();`;
    expect((await grade(cheated, cheated.schema + trigger)).unmet.map(({ name }) => name)).toContain(requirement);
  });

  test("may differ from the answer", async () => {
    const functions = lessonCalled("functions");
    expect((await grade(functions, functions.schema.replace("security definer", ""))).unmet).toEqual([]);
  });
});
