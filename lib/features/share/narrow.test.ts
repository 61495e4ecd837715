import { expect, test } from "vitest";
import { readExamples } from "../../../content/examples";
import { sharedEngine } from "../../../test/support/engine";
import { must } from "../../core/unreachable";

const BESIDE = `create table diary (id uuid primary key, user_id uuid references auth.users, entry text);
  alter table diary enable row level security;
  create policy own on diary using (user_id = auth.uid());
  create function diary_size() returns bigint language sql as $$ select count(*) from diary $$;
  grant execute on function diary_size() to anon;
  insert into diary (id, entry) values (gen_random_uuid(), 'private');`;

async function narrowed(id: string, change = {}) {
  const { schema, intent } = must(readExamples().find((example) => example.id === id));
  const files = [
    { name: "1.sql", text: BESIDE },
    { name: "2.sql", text: schema },
  ];
  const request = { files, intent: `${intent}\n[diary]\ntenant = user_id\n` };
  const engine = await sharedEngine();
  const { findings, platform } = await engine.check(request);
  const finding = { ...must(findings[0]), ...change };
  return { finding, workspace: await engine.run({ operation: "narrow", request: { request, finding, platform } }) };
}

test.each(["trips", "helpdesk", "shop", "documents"])("%s keeps its finding and loses the rest", async (id) => {
  const { finding, workspace } = await narrowed(id);
  expect(JSON.stringify(workspace)).not.toContain("diary");
  const { findings, diagnostics } = await (await sharedEngine()).check(must(workspace));
  expect(findings.find((again) => again.id === workspace?.finding)?.title).toBe(finding.title);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
});

test("nothing is offered for a finding that the smaller schema doesn't give", async () => {
  expect((await narrowed("credits", { policy: "another" })).workspace).toBeNull();
});
