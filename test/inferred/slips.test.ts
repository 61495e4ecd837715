/** Slips that look like ordinary access, with no intent. Each stands beside the ordinary access that it resembles. */
import { expect, test } from "vitest";
import { OWN, plpgsql, table } from "../false-proofs/trap";
import { analyse } from "../support/engine";

async function outcome(sql, name, intent) {
  const { results } = await analyse(sql, intent);
  const { verdict, reason } = results.find(({ table, command }) => table === `public.${name}` && command === "select");
  return reason ?? verdict;
}

test.each([
  ["is_private", "VULNERABLE"],
  ["is_private = true", "VULNERABLE"],
  ["not is_private", "ISOLATED"],
  ["is_private is not true", "ISOLATED"],
  ["is_public = false", "VULNERABLE"],
  ["is_public", "ISOLATED"],
  ["visibility = 'private'", "VULNERABLE"],
  ["visibility <> 'public'", "VULNERABLE"],
  ["visibility <> 'private'", "ISOLATED"],
])("a policy that shows all the rows where %s is %s", async (using, expected) => {
  const columns = "user_id uuid not null references auth.users, body text, is_private boolean, is_public boolean";
  const visibility = "visibility text check (visibility in ('private', 'public'))";
  const sql = `${table("documents", `id int primary key, ${columns}, ${visibility}`)}
    create policy own on documents for select using (${OWN});
    create policy shown on documents for select using (${using});`;
  expect(await outcome(sql, "documents")).toBe(expected);
});

const signingUp = (find) => `${table("organizations", "id uuid primary key default gen_random_uuid(), domain text")}
  ${table("profiles", "id uuid primary key references auth.users, organization_id uuid references organizations")}
  ${table("customers", "id int primary key, organization_id uuid references organizations, email text")}
  create policy own on profiles for select using (id = auth.uid());
  create policy members on customers using (organization_id in (select organization_id from profiles where id = auth.uid()));
  ${plpgsql("welcome() returns trigger", `declare org uuid; begin ${find}; insert into profiles values (new.id, org); return new; end`)}
  create trigger welcome after insert on auth.users for each row execute function welcome();`;
const FIRST = "select id into org from organizations limit 1";

test.each([
  [FIRST, "needs-intent"],
  ["org := '00000000-0000-0000-0000-000000000001'", "needs-intent"],
  ["insert into organizations default values returning id into org", "ISOLATED"],
  ["select id into org from organizations where domain = split_part(new.email, '@', 2)", "ISOLATED"],
])("a sign-up that finds its organisation by `%s` is %s", async (find, expected) => {
  expect(await outcome(signingUp(find), "customers")).toBe(expected);
});

test("the answer settles a default organisation, and closed sign-up asks nothing", async () => {
  const sql = signingUp(FIRST);
  const { questions } = await analyse(sql);
  expect(questions).toHaveLength(1);
  expect(await outcome(sql, "customers", questions[0].answers.yes)).toBe("ISOLATED");
  expect(await outcome(sql, "customers", questions[0].answers.no)).toBe("VULNERABLE");
  expect(await outcome(sql, "customers", "[@callers]\nsignup = closed")).toBe("ISOLATED");
});
