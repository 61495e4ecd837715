/** Permission helpers that walk a hierarchy of roles, and return the keys that the caller may read. */
import { expect, test } from "vitest";
import { table } from "../false-proofs/trap";
import { check } from "../support/engine";

const app = (
  org,
) => `${table("bindings", "user_id uuid not null references auth.users, org varchar not null, role text not null")}
  ${table("role_parents", "role text not null, child text not null, org varchar not null")}
  ${table("reports", "id int primary key, org varchar not null, email text")}
  create function readable_orgs() returns varchar[] language sql stable security definer set search_path = public as $$
    with recursive held (org, role) as (
      select org, role from bindings where user_id = auth.uid()
      union
      select ${org}, p.child from held join role_parents p on p.role = held.role)
    select coalesce(array_agg(org), '{}') from held where role = 'reader' $$;
  create policy reading on reports for select using (org = any (readable_orgs()));`;
const INTENT =
  "[reports]\nselect = exists (select from bindings b where b.user_id = auth.uid() and b.org = reports.org)";

test("a column that each step passes on comes from a first row", async () => {
  expect((await check(app("held.org"), INTENT))["reports select"]).toBe("ISOLATED");
  expect((await check(app("held.org")))["reports select"]).toBe("ISOLATED");
});

test("a column that a step replaces may be anything", async () => {
  expect((await check(app("p.org"), INTENT))["reports select"]).toBe("VULNERABLE");
});
