import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { MUTATIONS, withMistake } from "./mutations";

const compile = (source: string) => transformSync(source, { loader: "ts" }).code;

test.each(MUTATIONS)("$mistake: it still applies, and changes code", (mutation) => {
  const source = readFileSync(new URL(`../../${mutation.file}`, import.meta.url), "utf8");
  expect(compile(withMistake(source, mutation))).not.toBe(compile(source));
});

test.each(["", "a a"])("a mutation is refused where its place is missing or in doubt: %j", (source) => {
  expect(() => withMistake(source, { mistake: "m", file: "f", right: "a", wrong: "b" })).toThrow("no longer applies");
});
