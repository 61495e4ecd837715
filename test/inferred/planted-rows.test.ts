/** A stranger's insert in their own name, under a parent that isn't theirs. */
import { expect, test } from "vitest";
import { OWN, sqlFunction, table } from "../false-proofs/trap";
import { check, sharedEngine } from "../support/engine";

const TAKES_PART =
  "exists (select from participants p where p.conversation_id = messages.conversation_id and p.user_id = auth.uid())";
const IS_SENDER = "sender_id = auth.uid()";

const chat = ({ reads = TAKES_PART, adds = IS_SENDER, more = "" }) => `
  ${table("conversations", "id uuid primary key, topic text")}
  ${table("participants", "conversation_id uuid references conversations, user_id uuid references auth.users")}
  create policy own on participants for select using (${OWN});
  ${table("messages", "conversation_id uuid references conversations, sender_id uuid not null references auth.users, body text")}
  create policy reading on messages for select using (${reads});
  create policy adding on messages for insert with check (${adds}); ${more}`;

test.each([
  ["only the sender is tested", {}, "VULNERABLE"],
  ["the sender must take part", { adds: `${IS_SENDER} and ${TAKES_PART}` }, "ISOLATED"],
  [
    "outsiders can only add a row with no parent",
    { adds: `${IS_SENDER} and (conversation_id is null or ${TAKES_PART})` },
    "ISOLATED",
  ],
  ["senders read their own rows, as a shop's customers do", { reads: `${IS_SENDER} or ${TAKES_PART}` }, "ISOLATED"],
  ["anyone can see the parent", { more: "create policy listed on conversations for select using (true);" }, "ISOLATED"],
])("where %s", async (_, parts, verdict) => {
  expect((await check(chat(parts)))["messages insert"]).toBe(verdict);
});

test("the finding names the parent, and its fix asks for a membership", async () => {
  const engine = await sharedEngine();
  const request = { files: [{ name: "schema.sql", text: chat({}) }] };
  const { problems } = await engine.check(request);
  expect(problems.map(({ title }) => title)).toEqual([
    "Any signed-in user can add messages for a conversation that isn't theirs",
  ]);
  const { migration, counts } = await engine.run({ operation: "fix", request });
  expect(counts.advice).toBe(0);
  expect((await check(chat({ more: migration })))["messages insert"]).toBe("ISOLATED");
});

test("a tenant that a claim names is planted in too", async () => {
  const inTenant = "tenant_id = (auth.jwt() -> 'app_metadata' ->> 'tenant_id')::uuid";
  const insertWith = async (test: string) =>
    (
      await check(`${table("expenses", "tenant_id uuid not null, created_by uuid not null references auth.users, note text")}
        create policy reading on expenses for select using (${inTenant});
        create policy adding on expenses for insert with check (created_by = auth.uid() and ${test});`)
    )["expenses insert"];
  expect(await insertWith("true")).toBe("VULNERABLE");
  expect(await insertWith(inTenant)).toBe("ISOLATED");
});

test("a caller who needs a conversation's secret key plants nothing", async () => {
  const more = `${table("api_keys", "conversation_id uuid references conversations, secret text not null")}
    ${sqlFunction(
      "has_key(conversation uuid) returns boolean",
      `select exists (select from api_keys where conversation_id = conversation
        and secret = current_setting('request.headers', true)::json ->> 'x-key')`,
    )}
    alter policy adding on messages with check (${IS_SENDER} and has_key(conversation_id));`;
  expect((await check(chat({ more })))["messages insert"]).toBe("ISOLATED");
});
