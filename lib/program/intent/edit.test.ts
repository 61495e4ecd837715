import { expect, test } from "vitest";
import { withAnswer } from "./edit";

const SELECT = "[notes]\nselect = public";

test.each([
  ["an empty file", "", SELECT, "[notes]\nselect = public\n"],
  ["a new section", "[a]\nall = nobody", SELECT, "[a]\nall = nobody\n\n[notes]\nselect = public\n"],
  [
    "a new key goes before the next section's comment",
    "[notes] # mine\ntenant = id # who\n\n# next\n[b]\n",
    SELECT,
    "[notes] # mine\ntenant = id # who\nselect = public\n\n# next\n[b]\n",
  ],
  [
    "a new key is indented and aligned",
    "[notes]\n  tenant   = id\n  identity = uid\n",
    "[notes]\nselect = a\n  or b",
    "[notes]\n  tenant   = id\n  identity = uid\n  select   = a\n    or b\n",
  ],
  ["a rule keeps its comment", "[notes]\nSELECT : owner  ; why\n", SELECT, "[notes]\nSELECT : public  ; why\n"],
  [
    "a long rule keeps every comment",
    "[notes]\nselect = a = '#' # one\n  # two\n  or b -- three\nupdate = c\n",
    SELECT,
    "[notes]\n# one\n# two\n# -- three\nselect = public\nupdate = c\n",
  ],
  [
    "a byte order mark and CRLF",
    "\ufeff[notes]\r\nall = a\r\n",
    SELECT,
    "\ufeff[notes]\r\nall = a\r\nselect = public\r\n",
  ],
  ["CR alone", "[a]\rall = b\r", SELECT, "[a]\rall = b\r\r[notes]\rselect = public\r"],
  [
    "a list is extended by what it lacks",
    "[@Trusted]\nfunctions = public.a(), b # ok\n",
    "[@trusted]\nfunctions = a, c\nviews = v",
    "[@Trusted]\nfunctions = public.a(), b, c # ok\nviews = v\n",
  ],
  ["a list that ends in a comma", "[@trusted]\nviews = a,\n", "[@trusted]\nviews = b", "[@trusted]\nviews = a, b\n"],
  ["an empty list", "[@trusted]\nviews =\n", "[@trusted]\nviews = b", "[@trusted]\nviews = b\n"],
  ["columns go before unless", "[t]\nlocked = a unless x\n", "[t]\nlocked = b", "[t]\nlocked = a, b unless x\n"],
  [
    "a role is added, and none is redefined",
    "[@roles]\neditor(org) = a\n",
    "[@roles]\neditor = b\nadmin = c",
    "[@roles]\neditor(org) = a\nadmin = c\n",
  ],
  ["a remark on a rule that stays", "[a]\nall = b\n", "[a]\n# Why.\nall = b", "[a]\n# Why.\nall = b\n"],
  ["a remark alone", "[a]\n", "# Nothing to declare.", "[a]\n\n# Nothing to declare.\n"],
])("%s", (_, file, answer, expected) => {
  expect(withAnswer(file, answer)).toBe(expected);
  expect(withAnswer(expected, answer)).toBe(expected);
});

test.each([
  ["[Notes]", "[notes]"],
  ['[ "notes" ]', "[notes]"],
  ["[PUBLIC.notes]", "[notes]"],
  ["[receipt]", '["Receipt"]'],
  ['[storage."objects"]', "[storage.objects]"],
])("%s is the section of %s", (heading, wanted) => {
  expect(withAnswer(`${heading}\n`, `${wanted}\nall = public`)).toBe(`${heading}\nall = public\n`);
});

test.each([
  ['["Notes"]', "[notes]"],
  ["[app.notes]", "[notes]"],
  ["[DEFAULT]", '["default"]'],
])("%s is not the section of %s", (heading, wanted) => {
  expect(withAnswer(`${heading}\n`, `${wanted}\nall = public`)).toBe(`${heading}\n\n${wanted}\nall = public\n`);
});
