import { expect, test } from "vitest";
import { type BoardSelection, choiceIn, fragmentOf } from "./link";

test.each<BoardSelection>([
  { id: "shipped:a&b=c #1 + 100%", group: null, scenario: null },
  { id: "yours:", group: { facet: "difficulty", value: "hard" }, scenario: "team-roster" },
])("a link leads back to $id", (choice) => {
  expect(choiceIn(new URL(fragmentOf(choice), "https://example.com/evals/").hash)).toEqual(choice);
});

test("a damaged link opens what it can", () => {
  expect(choiceIn("#%")).toBeNull();
  expect(choiceIn("#entry=x&stage=ship")).toEqual({ id: "x", group: null, scenario: null });
});
