import { loadModule } from "libpg-query";
import { beforeAll, describe, expect, it } from "vitest";
import { type BooleanTree, flatOperandsOf, operandsOf, parseBoolean } from "./boolean";
import { allOf } from "./conditions";

beforeAll(() => loadModule());

/** The tree as nested lists, with each test as its text. */
function shapeOf(sql: string, { kind, start, end, operands }: BooleanTree = parseBoolean(sql)): unknown {
  return kind === "test" ? sql.slice(start, end) : [kind, ...operands.map((operand) => shapeOf(sql, operand))];
}

describe.each<[string, [string, unknown][]]>([
  [
    "precedence and parentheses",
    [
      ["a or b and not c", ["or", "a", ["and", "b", ["not", "c"]]]],
      ["(((a) OR (b = 1)) AND c)", ["and", ["or", "a", "b = 1"], "c"]],
      ["((a or b) or c) or d or (e or f)", ["or", ["or", ["or", "a", "b"], "c"], "d", ["or", "e", "f"]]],
      ["(a or b) is true", "(a or b) is true"],
      ["(a, b) = (1, 2) and (c)::boolean", ["and", "(a, b) = (1, 2)", "(c)::boolean"]],
      [
        "coalesce(a or b, false) or x = any (array[c and d])",
        ["or", "coalesce(a or b, false)", "x = any (array[c and d])"],
      ],
      ["a is not json and interval '1 day' > b", ["and", "a is not json", "interval '1 day' > b"]],
      ["true or null or false", ["or", "true", "null", "false"]],
    ],
  ],
  [
    "BETWEEN",
    [
      ["a between 1 and 2", "a between 1 and 2"],
      ["a between 1 and 2 and b", ["and", "a between 1 and 2", "b"]],
      ["b and a not between symmetric 1 and 2 or c", ["or", ["and", "b", "a not between symmetric 1 and 2"], "c"]],
      ["t.between and b", ["and", "t.between", "b"]],
      ["between and b", ["and", "between", "b"]],
    ],
  ],
  [
    "CASE",
    [
      ["a or case when b or c then d else e end", ["or", "a", ["case", ["or", "b", "c"], "d", "e"]]],
      ["case when a then case when b then c end when d then e end", ["case", "a", ["case", "b", "c"], "d", "e"]],
      ["case x when 1 then a or b end and c", ["and", "case x when 1 then a or b end", "c"]],
      ["case when a and b then 1 end = 1 and c", ["and", "case when a and b then 1 end = 1", "c"]],
      ["t.case or t.end or t.or or c", ["or", "t.case", "t.end", "t.or", "c"]],
    ],
  ],
  [
    "subqueries",
    [
      ["(select a or b)", "(select a or b)"],
      ["(a or t.union)", ["or", "a", "t.union"]],
      ["((select a or b) or (select c))", ["or", "(select a or b)", "(select c)"]],
      ["a and not exists (select from t where b and c)", ["and", "a", ["not", "exists (select from t where b and c)"]]],
      ["a or ((select b) union (select c))", ["or", "a", "((select b) union (select c))"]],
    ],
  ],
  [
    "quotes and comments",
    [
      [
        `a = 'x'' or (' or "b or c" or $q$ or $q$ = E'\\' or '`,
        ["or", "a = 'x'' or ('", '"b or c"', "$q$ or $q$ = E'\\' or '"],
      ],
      ["a /* or b */ and -- or (\n c -- or d", ["and", "a", "c"]],
    ],
  ],
  [
    "multibyte text",
    [
      ["名前 = '日本語日本語' or é or b or c", ["or", "名前 = '日本語日本語'", "é", "b", "c"]],
      ["a = '😀😀😀😀😀😀' /* ü */ and b and (c or d)", ["and", "a = '😀😀😀😀😀😀'", "b", ["or", "c", "d"]]],
    ],
  ],
  [
    "text that is not a condition",
    [
      ["", ""],
      ["a or or b", "a or or b"],
      ["(a or b) limit 1", "(a or b) limit 1"],
      ["a or 'b", "a or 'b"],
    ],
  ],
])("%s", (_, cases) => {
  it.each(cases)("%s", (sql, shape) => expect(shapeOf(sql)).toEqual(shape));
});

it("gives the operands as written, or with nested ones spread out", () => {
  const sql = "((a OR b) OR (c AND d))";
  expect(operandsOf(sql, "or")).toEqual(["a OR b", "c AND d"]);
  expect(flatOperandsOf(sql, "or")).toEqual(["a", "b", "c AND d"]);
  expect(operandsOf(sql, "and")).toEqual(["(a OR b) OR (c AND d)"]);
});

it("puts parentheses around an OR, and nothing else, in a conjunction", () => {
  expect(allOf(["a or b", "c between 1 and 2", "case when d or e then f end"])).toBe(
    "(a or b) and c between 1 and 2 and case when d or e then f end",
  );
});
