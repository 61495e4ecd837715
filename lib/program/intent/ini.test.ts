import { expect, test } from "vitest";
import { locator } from "./errors";
import { normalise, parseIni } from "./ini";

function read(raw) {
  const text = normalise(raw);
  const problems = [];
  const sections = parseIni(text, problems).map(({ name, entries }) => [
    name?.text,
    ...entries.map(({ key, value }) => `${key.text} -> ${value?.text.replace(/\s+/g, " ")}`),
  ]);
  const places = problems.map(({ at }) => locator("", text)(at)).map(({ line, column }) => `${line}:${column}`);
  return { sections, places };
}

test.each([
  ["a comment", "k = a # b", "a"],
  ["a semicolon comment", "k = a ; b", "a"],
  ["an SQL comment with an apostrophe", "k = a -- it's\n  or /* don't /* x */ */ b", "a or b"],
  ["a # inside a word", "k = a#b", "a#b"],
  ["a # in a string", "k = 'a # b' # c", "'a # b'"],
  ["a # after a doubled quote", "k = 'it''s # b' # c", "'it''s # b'"],
  ["a # after an escaped quote", "k = E'it\\'s # b' # c", "E'it\\'s # b'"],
  ["a backslash in a plain string", "k = date'\\' # c", "date'\\'"],
  ["a # in a quoted name", 'k = "a # b" # c', '"a # b"'],
  ["a # in dollar quotes", "k = $x$ ' # $$ $x$ # c", "$x$ ' # $$ $x$"],
  ["JSON operators", "k = a #> b #>> c #- d # e", "a #> b #>> c #- d"],
  ["an operator that starts a continuation line", "k = a\n  #>> b", "a #>> b"],
  ["a ruler inside a value", "k = a\n#-----\n\n  # it's\n  or b", "a or b"],
  ["a colon for the delimiter", "k: jwt:a = b", "jwt:a = b"],
  ["a value that starts on the next line", "k =\n\ta", "a"],
  ["non-breaking spaces", "k\u00a0=\u00a0a\u00a0#\u00a0b\n\u00a0\u00a0or c", "a or c"],
])("reads %s", (_, entry, value) => {
  expect(read(`[t]\n${entry}\n`)).toEqual({ sections: [["t", `k -> ${value}`]], places: [] });
});

test("keys may all be indented, and only a deeper line continues one", () => {
  expect(read("  [t]\n    a = 1\n      2\n    b = 3\n  [u]").sections).toEqual([["t", "a -> 1 2", "b -> 3"], ["u"]]);
});

test.each(["\r\n", "\r"])("a byte order mark and %j line ends move no position", (end) => {
  expect(read(`\ufeff[t]${end}a = 1${end}  ${end}b = 'x${end}`).places).toEqual(["4:5"]);
});

test.each([
  ["a = 1", "1:1"],
  ["[t", "1:1"],
  ["[]", "1:1"],
  ["[t] x", "1:1"],
  ["[t]\nselect owner", "2:1"],
  ["[t]\na = /* b", "2:5"],
  ["[t]\na = b = ‘c’", "2:9"],
  ["[t]\na = true\0) or (true", "2:9"],
])("rejects %j at %s", (text, place) => {
  expect(read(text).places).toEqual([place]);
});

test("an unclosed quote ends with its value", () => {
  expect(read("[t]\na = 'x\nb = 2").sections).toEqual([["t", "a -> undefined", "b -> 2"]]);
});
