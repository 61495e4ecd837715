import fc from "fast-check";
import { expect, test } from "vitest";
import { load } from "../../../test/support/sandbox";
import { dollarQuote, lineComment, qualifiedName, quoteIdent, quoteLiteral } from "./quote";

const awkward = fc.string({ unit: fc.constantFrom(..."aZ0_ '\"\\$q1;-\n\ré😀"), minLength: 1, maxLength: 12 });

test("names are quoted exactly when Postgres would quote them", async () => {
  const { db } = await load("");
  for (const { word, quoted } of await db.rows("select word, quote_ident(word) as quoted from pg_get_keywords()")) {
    expect(quoteIdent(word ?? "")).toBe(quoted);
  }
  expect(qualifiedName({ schema: "public", name: "userId" })).toBe('public."userId"');
});

test("any text comes back from Postgres unchanged", async () => {
  const { db } = await load("");
  const property = fc.asyncProperty(awkward, async (text) => {
    const comment = `${lineComment(text)}\n`;
    expect(await db.rows(`select ${quoteLiteral(text)} as ${quoteIdent(text)} ${comment}`)).toEqual([{ [text]: text }]);
    expect(await db.rows(`select ${dollarQuote(text)} as value`)).toEqual([{ value: text }]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300, examples: [["$"], ["$$ $q1"], ["\\'"]] });
});
