import fc from "fast-check";
import { expect, test } from "vitest";
import { CONDITIONS } from "../../../content/lessons/conditions";
import { sharedEngine } from "../../../test/support/engine";
import { type Bindings, ConditionError, casesOf, type Datum, effectsOf, parseCondition, VARIABLES } from "./condition";
import { lessonRequest } from "./schema";
import type { LessonTrial } from "./types";
import { IDS } from "./users";

const SCHEMA = `create table seen (truth boolean);
alter table seen enable row level security;
create policy p on seen using (truth);
create table checked (truth boolean check (truth));
create function branches(truth boolean) returns boolean language plpgsql as $$
begin if truth then return true; end if; return false; end $$;`;

async function mismatches(trials: readonly LessonTrial[]) {
  const uses = trials.map((trial) => ({ ...trial, does: trial.sql }));
  const request = { schema: lessonRequest({ schema: SCHEMA, intent: "" }), setting: { rows: "" }, uses };
  const tried = await (await sharedEngine()).run({ operation: "tryUses", request });
  return tried.mismatches.flatMap((what, index) => (what === null ? [] : `${trials[index]?.sql} ${what}`));
}

const printed = (truth: boolean | null) => (truth === null ? "NULL" : truth ? "t" : "f");
const literal = (value: Datum = null) => (value === "alice" || value === "bob" ? `'${IDS[value]}'` : String(value));

/** One query for all the rows of a condition's table. */
function trialOf(text: string): LessonTrial {
  const { variables, evaluate } = parseCondition(text);
  const cases = casesOf(variables);
  const cells = (bindings: Bindings) =>
    Object.entries(VARIABLES).map(([name, type]) => `${literal(bindings[name])}::${type === "id" ? "uuid" : type}`);
  const values = cases.map((bindings, index) => `(${index}, ${cells(bindings).join(", ")})`).join(", ");
  const columns = Object.keys(VARIABLES).join(", ").replace("auth.uid()", "uid");
  return {
    as: "owner",
    sql: `select n, (${text.replaceAll("auth.uid()", "uid")})::boolean as truth from (values ${values}) t (n, ${columns})`,
    gives: { kind: "rows", rows: cases.map((bindings, index) => `${index} | ${printed(evaluate(bindings))}`) },
  };
}

// Mostly without brackets, so that precedence is put to the test.
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((texts) => texts.join(" "));
const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const id = oneOf("user_id", "auth.uid()", "null");
const comparing = oneOf("=", "<>", "!=", "is distinct from", "IS NOT DISTINCT FROM");
const { condition } = fc.letrec<{ condition: string; atom: string }>((tie) => ({
  atom: fc.oneof(
    { maxDepth: 2 },
    oneOf("a", "b", "true", "false", "null"),
    joined(oneOf("("), tie("condition"), oneOf(")")),
  ),
  condition: fc.oneof(
    { maxDepth: 3 },
    joined(id, comparing, id),
    joined(id, oneOf("is null", "is not null")),
    tie("atom"),
    joined(tie("atom"), comparing, tie("atom")),
    joined(
      tie("atom"),
      oneOf("", "= is_shared"),
      oneOf("is true", "is not true", "is false", "is not false", "is null"),
    ),
    joined(oneOf("not"), tie("condition")),
    joined(tie("condition"), oneOf("and", "or"), tie("condition")),
    joined(tie("condition"), oneOf("or"), tie("condition"), oneOf("and"), tie("condition")),
  ),
}));

test("every row of the truth table is what Postgres answers", async () => {
  const generated = fc.sample(
    condition.filter((text) => text.length <= 200),
    { numRuns: 80, seed: 8 },
  );
  expect(await mismatches([...CONDITIONS, ...generated].map(trialOf))).toEqual([]);
});

test("a policy, a CHECK and an IF do with each answer what the table says", async () => {
  const trials = [true, false, null].flatMap((truth): LessonTrial[] => {
    const effects = effectsOf(truth);
    const stored = (isStored: boolean, code: string): LessonTrial["gives"] =>
      isStored ? { kind: "status", status: "INSERT 0 1" } : { kind: "error", code, saying: "violates" };
    const rows = (value: string): LessonTrial["gives"] => ({ kind: "rows", rows: [value] });
    const seen = `insert into seen values (${truth})`;
    return [
      { as: "alice", after: seen, sql: "select count(*) from seen", gives: rows(effects.policy ? "1" : "0") },
      { as: "alice", sql: seen, gives: stored(effects.policy, "42501") },
      { as: "alice", sql: `insert into checked values (${truth})`, gives: stored(effects.check, "23514") },
      { as: "alice", sql: `select branches(${truth})`, gives: rows(printed(effects.if)) },
    ];
  });
  expect(await mismatches(trials)).toEqual([]);
});

test.each([
  ["", "expects one of `user_id`"],
  ["a and", "at the end"],
  ["owner = auth.uid()", "at “owner”"],
  ["(a or b", "expects `)`"],
  ["a = b = a", "at “=”"],
  ["a is b", "`distinct from`"],
  ["user_id", "neither TRUE nor FALSE"],
  ["user_id = a", "can't be compared"],
  ["(".repeat(5000), "too long"],
])("mistake %# is refused with a reason", (text, reason) => {
  expect(() => parseCondition(text)).toThrow(ConditionError);
  expect(() => parseCondition(text)).toThrow(reason);
});
