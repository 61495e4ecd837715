/** A large schema searches once for each branch that its cells share. That must find what each cell's own search does. */
import { expect, test } from "vitest";
import { withAnswer } from "../../lib/program/intent/edit";
import { OWN, table } from "../false-proofs/trap";
import { analyse, check } from "../support/engine";

const FILLER = Array.from({ length: 20 }, (_, index) => table(`filler_${index}`, "id int primary key")).join("\n");

const TEAMS = `${table("teams", "id uuid primary key default gen_random_uuid(), owner_id uuid not null references auth.users")}
  ${table("members", "team_id uuid not null references teams, user_id uuid not null references auth.users, primary key (team_id, user_id)")}
  create function is_member(team uuid) returns boolean language sql stable security definer set search_path = public as
    $$ select exists (select from members where team_id = team and ${OWN}) $$;
  ${["docs", "tasks"]
    .map(
      (name) => `${table(name, "id int primary key, team_id uuid not null references teams, body text")}
        create policy team on ${name} using (is_member(team_id));`,
    )
    .join("\n")}`;
const OWNS_TEAM = "exists (select from teams t where t.id = team_id and t.owner_id = auth.uid())";
const OWNERS = `create policy own on teams using (owner_id = auth.uid());
  create policy adding on members for insert with check (${OWNS_TEAM});`;

test.each([
  ["only an owner adds members", "ISOLATED", OWNERS],
  ["anyone joins", "VULNERABLE", `create policy joining on members for insert with check (${OWN});`],
  [
    "a founder moves their membership",
    "VULNERABLE",
    `${OWNERS} create policy moving on members for update using (${OWN});`,
  ],
  [
    "anyone takes a team over, and then adds themselves",
    "VULNERABLE",
    `${OWNERS} create policy taking on teams for update using (true);`,
  ],
])("where %s, the team's tables are %s", async (_, verdict, policies) => {
  const verdicts = await check(TEAMS + policies + FILLER);
  for (const cell of ["docs select", "docs update", "tasks insert", "tasks delete"])
    expect(verdicts[cell], cell).toBe(verdict);
});

test("each cell lists the assumption that the shared search made, and it can be disputed", async () => {
  const schema = TEAMS + OWNERS + FILLER;
  const { results, assumed } = await analyse(schema);
  const tasks = results.find(({ table, command }) => table === "public.tasks" && command === "delete");
  expect(tasks.proof.assumptions.join()).toContain("that a stranger lacks");
  const { answers } = assumed
    .find(({ id }) => id === "assumed:party")
    .tables.find(({ table }) => table === "public.tasks");
  expect((await check(schema, withAnswer("", answers.no)))["tasks delete"]).toBe("VULNERABLE");
});
