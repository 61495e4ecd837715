import { beforeAll, expect, test } from "vitest";
import { sharedEngine } from "../../../test/support/engine";
import type { Command } from "../../core/types";
import type { SchemaOutline } from "./types";

const VISITORS = "Signed-out visitors can";
const USERS = "Signed-in users can";
const BOTH = "Visitors and signed-in users can";
const NO_VISITORS = `${VISITORS} read nothing: no policy lets them.`;

/** Each case is some SQL about a table `t`, which has row-level security on. */
const CASES: [string, Command, string[]][] = [
  ["", "select", [`${BOTH} read nothing: no policy lets them.`]],
  ["alter table t disable row level security", "delete", [`${BOTH} delete every row: row-level security is off.`]],
  [
    "create policy p on t using ((select auth.uid()) = user_id)",
    "select",
    [NO_VISITORS, `${USERS} read rows where \`user_id\` is their user id`],
  ],
  [
    "create policy p on t using (user_id = auth.uid() or (shown and kind <> 'draft'))",
    "select",
    [
      `${VISITORS} read rows where (\`shown\` is true and \`kind\` is not \`'draft'\`)`,
      `${USERS} read rows where \`user_id\` is their user id or (\`shown\` is true and \`kind\` is not \`'draft'\`)`,
    ],
  ],
  ["create policy p on t using (auth.uid() is not null)", "select", [NO_VISITORS, `${USERS} read every row.`]],
  ["create policy p on t using (auth.role() = 'authenticated')", "select", [NO_VISITORS, `${USERS} read every row.`]],
  [
    "create policy p on t using (exists (select from members m where m.team = t.id and m.who = auth.uid()))",
    "select",
    [
      NO_VISITORS,
      `${USERS} read rows where they can see a row in \`members\` where \`team\` is this row's \`id\` and \`who\` is their user id`,
    ],
  ],
  [
    "create policy p on t using (not (user_id = auth.uid()))",
    "select",
    [`${BOTH} read rows where \`(NOT (user_id = auth.uid()))\` holds`],
  ],
  [
    "create policy p on t using (true); create policy q on t as restrictive using (shown)",
    "select",
    [`${BOTH} read rows. Only where \`shown\` is true.`],
  ],
  ["create policy q on t as restrictive using (true)", "select", [`${BOTH} read nothing: no policy lets them.`]],
  [
    `create policy p on t using (shown) with check (true);
     revoke update on t from anon, authenticated; grant update (kind) on t to authenticated`,
    "update",
    [
      `${VISITORS} change nothing: they have no grant.`,
      `${USERS} change rows where \`shown\` is true The changed row need not meet that. Only the column \`kind\`.`,
    ],
  ],
];

let outline: SchemaOutline;

beforeAll(async () => {
  const tables = CASES.map(([sql], index) =>
    `create table t (id int, user_id uuid references auth.users, shown boolean, kind text not null);
     alter table t enable row level security; ${sql};`.replace(/\bt\b/g, `t${index}`),
  );
  const text = `create table members (team int, who uuid); ${tables.join("\n")}
    create view every_t0 as select id from t0;
    create view own_t0 with (security_invoker) as select id from t0;
    create function wipe(upto int) returns void language sql security definer as $$ delete from t0 where id < upto $$;`;
  const request = { files: [{ name: "schema.sql", text }], intent: "[no_such_table" };
  outline = await (await sharedEngine()).run({ operation: "outline", request });
});

test.each(CASES.map((one, index) => [...one, index] as const))("%s", (_, command, words, index) => {
  const access = outline.tables.find(({ name }) => name === `t${index}`)?.access?.[command];
  expect(access?.map(({ sentence, conditions, limits }) => [sentence, ...conditions, ...limits].join(" "))).toEqual(
    words,
  );
});

test("it lists names, and the ways round a table's policies", () => {
  const table = outline.tables.find(({ name }) => name === "t0");
  expect(table?.sideDoors).toEqual(["wipe()", "every_t0"]);
  expect(table?.columns[1]).toEqual({ name: "user_id", type: "uuid", notNull: false, references: "auth.users" });
  expect(outline.functions).toContainEqual({
    schema: "public",
    name: "wipe",
    signature: "(upto int4) returns void",
    securityDefiner: true,
  });
  expect(outline.functions.map(({ schema, name }) => `${schema}.${name}`)).toContain("auth.uid");
});
