/** Reads suites that people and models wrote. Nothing in one is ever run as SQL. */
import * as v from "valibot";
import { SUITE_VERSION, type TestCase, type TestSuite } from "./types";

/** Its message is for the user. */
export class UnreadableSuite extends Error {
  override readonly name = "UnreadableSuite";
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Not `v.record`, which drops a column called `constructor`. */
const Row = v.custom<Record<string, unknown>>(isObject, "Expected an object");
const Texts = v.pipe(
  Row,
  v.check((row) => Object.values(row).every((value) => typeof value !== "object"), "Expected only texts as values"),
  v.transform((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, String(value)]))),
);
const TableRows = v.array(v.looseObject({ table: v.string(), row: Row }));
const Status = v.pipe(v.number(), v.integer(), v.minValue(100), v.maxValue(599));

const REQUEST = {
  method: v.pipe(v.string(), v.toUpperCase(), v.picklist(["GET", "POST", "PATCH", "DELETE"])),
  path: v.pipe(v.string(), v.nonEmpty()),
  body: v.nullish(v.union([Row, v.array(Row)], "Expected a row, or an array of rows"), null),
  queryParams: v.nullish(Texts, {}),
  headers: v.nullish(Texts, {}),
  beyondRest: v.optional(v.boolean()),
};

const Test = v.looseObject({
  id: v.optional(v.pipe(v.union([v.string(), v.number()]), v.transform(String))),
  description: v.string(),
  priority: v.nullish(v.pipe(v.union([v.string(), v.number()]), v.transform(String)), "medium"),
  ...REQUEST,
  caller: v.nullish(
    v.looseObject({
      role: v.pipe(v.string(), v.nonEmpty()),
      claims: v.optional(Row),
      settings: v.optional(
        v.pipe(
          Texts,
          v.check(
            (settings) => Object.keys(settings).every((name) => name.includes(".")),
            "Expected only the app's own settings, whose names have a dot",
          ),
        ),
      ),
    }),
    { role: "anon" },
  ),
  seed: v.nullish(TableRows, []),
  before: v.optional(v.array(v.looseObject(REQUEST))),
  expectedStatus: Status,
  otherStatuses: v.optional(v.array(Status)),
  expectedRows: v.nullish(v.array(Row), null),
  expectedStored: v.optional(TableRows),
  expectedAbsent: v.optional(TableRows),
  expectedHidden: v.optional(v.array(v.pipe(v.string(), v.nonEmpty()))),
  todo: v.optional(v.string()),
  source: v.optional(v.string()),
  contradictsIntent: v.optional(v.boolean()),
});

/** The test with its defaults filled in, or what is wrong with it. */
export function readTest(data: unknown): TestCase | string {
  const { success, output, issues } = v.safeParse(Test, data);
  if (success) return output;
  const [issue] = issues;
  const field = v.getDotPath(issue);
  if (field === null) return "it is not an object";
  return issue.input === undefined ? `it has no "${field}"` : `its "${field}" can't be read. ${issue.message}`;
}

/** A bare array of tests will do. `what` names the suite in an error. */
export function readSuite(data: unknown, what: string): TestSuite {
  const suite = Array.isArray(data) ? { tests: data } : data;
  if (!isObject(suite) || !Array.isArray(suite.tests))
    throw new UnreadableSuite(`${what} is not a test suite: it has no array "tests".`);
  if ((suite.version ?? SUITE_VERSION) !== SUITE_VERSION) {
    throw new UnreadableSuite(
      `${what} is in format ${JSON.stringify(suite.version)}, and this Hedgerow reads format ${SUITE_VERSION}.`,
    );
  }
  const tests = suite.tests.map((item: unknown, index) => {
    const test = readTest(item);
    if (typeof test === "string") throw new UnreadableSuite(`${what}, test ${index + 1}: ${test}.`);
    return test;
  });
  return { ...suite, version: SUITE_VERSION, tests };
}

export function parseSuite(text: string, what: string): TestSuite {
  const json = text.replace(/^\ufeff/, "");
  try {
    return readSuite(JSON.parse(json), what);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const position = /position (\d+)/.exec(error.message)?.[1];
    const line = position === undefined ? "" : `, line ${json.slice(0, Number(position)).split("\n").length},`;
    throw new UnreadableSuite(`${what}${line} is not JSON: ${error.message}`);
  }
}
