/** Leaks that show only to a call with the right kind of argument, or on a row of the right day. */
import { expect, test } from "vitest";
import { DEFINER, notes, OWN, OWNER_ONLY } from "../false-proofs/trap";
import { check } from "../support/engine";

const APP = `create extension vector with schema extensions;
  ${notes("made timestamptz not null", "embedding vector(8) not null")} create policy own on notes using (${OWN});`;
const READS = "returns setof text language sql";
const WRITES = "returns void language sql";

test.each([
  [
    "select",
    `(wanted vector, least_alike float) ${READS}`,
    "select body from notes where 1 - (embedding <=> wanted) > least_alike",
  ],
  [
    "select",
    `(wanted vector, farthest float) ${READS}`,
    "select body from notes where embedding <-> wanted < farthest",
  ],
  ["select", `(page int) ${READS}`, "select body from notes where true", "offset page * 20"],
  ["select", `(p_page int) ${READS}`, "select body from notes where true", "offset (p_page - 1) * 20"],
  ["select", `() ${READS}`, "select body from notes where made::date = current_date"],
  ["select", `(days int) ${READS}`, "select body from notes where made > now() - (days || ' days')::interval"],
  [
    "select",
    `() ${READS}`,
    "select body from generate_series(current_date - 6, current_date, '1 day') day, notes where made::date = day::date",
  ],
  [
    "update",
    `(items jsonb) ${WRITES}`,
    "update notes set body = x.text from jsonb_to_recordset(items) x (id int, text text) where notes.id = x.id",
  ],
  [
    "update",
    `(items jsonb) ${WRITES}`,
    "update notes set body = value from jsonb_each_text(items) where id = key::int",
  ],
  ["delete", `(ids text[]) ${WRITES}`, "delete from notes where id = any (ids::int[])"],
  ["delete", `(ids text) ${WRITES}`, "delete from notes where id = any (string_to_array(ids, ',')::int[])"],
  ["delete", `(item jsonb) ${WRITES}`, "delete from notes where id = (jsonb_populate_record(null::notes, item)).id"],
])("%s by %s: %s", async (command, signature, statement, ending = "") => {
  const verdictWith = async (guard) => {
    const body = `${statement} and ${guard} ${ending}`;
    const verdicts = await check(
      `${APP} create function f${signature} ${DEFINER}, extensions as $$ ${body} $$;`,
      OWNER_ONLY,
    );
    return verdicts[`notes ${command}`];
  };
  expect([await verdictWith("true"), await verdictWith(OWN)]).toEqual(["VULNERABLE", "ISOLATED"]);
});
