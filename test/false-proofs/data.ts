import { describe } from "vitest";
import { ALICE, DEFINER, lookup, MALLORY, note, notes, OWN, OWNER_ONLY, readable, readers, table, trap } from "./trap";

/** Whether the caller has a note that meets a condition. It is a definer, so a policy on notes may call it. */
function ownsOne(parameter: string, condition: string, from = "notes", volatility = "stable"): string {
  return `create function owns_one(${parameter}) returns boolean language sql ${volatility} ${DEFINER}
    as $$ select exists (select from ${from} where ${OWN} and ${condition}) $$;`;
}

describe("10. Trusting constraints too far", () => {
  const oldRow = "insert into notes values (1, md5('alice')::uuid, 'secret', 7);";
  trap("a NOT VALID check says nothing of old rows", {
    schema: (either) => `${notes("level int")} ${either(oldRow, "")}
      alter table notes add check (level = 0) ${either("not valid", "")};
      ${readable(`${OWN} or level <> 0`)}`,
    seed: "",
    undecided: "leak",
  });
  trap("a NOT VALID key says nothing of old rows", {
    schema: (
      either,
    ) => `${notes("folder_id int not null")} ${lookup("folders", "id int primary key")} ${either(oldRow, "")}
      alter table notes add foreign key (folder_id) references folders ${either("not valid", "")};
      ${readable(`${OWN} or not exists (select from folders where folders.id = folder_id)`)}`,
    seed: "",
    undecided: "leak",
  });
  trap("a NOT VALID check of a domain says nothing of old rows", {
    schema: (either) => `create domain level as int; ${notes("level level")} ${either(oldRow, "")}
      alter domain level add check (value = 0) ${either("not valid", "")};
      ${readable(`${OWN} or level <> 0`)}`,
    seed: "",
    undecided: "leak",
  });
  trap("a NOT VALID NOT NULL says nothing of old rows", {
    schema: (either) => `${notes("level int", "scope text")} ${either(oldRow, "")}
      alter table notes add not null scope ${either("not valid", "")};
      ${readable(`${OWN} or scope is null`)}`,
    seed: "",
    undecided: "leak",
  });
  trap("a NOT ENFORCED check says nothing", {
    schema: (either) =>
      notes(`level int check (level = 0) ${either("not enforced", "")}`) + readable(`${OWN} or level <> 0`),
    seed: note({ level: 7 }),
  });
  trap("a CHECK that reads the session held only for the writer", {
    schema: (either) => notes(`check (${OWN})`) + readable(either("true", OWN)),
    seed: `select set_config('request.jwt.claims', json_build_object('sub', ${ALICE})::text, true); ${note()}`,
    undecided: "leak",
  });

  const bySlug = ownsOne("wanted text", "slug is not distinct from wanted") + readable("owns_one(slug)");
  const attack = "select * from notes where id = 1";
  const sameSlug = (slug: string) => note({ slug }) + note({ id: 2, user_id: MALLORY, slug });
  trap("UNIQUE admits many NULLs", {
    schema: (either) => notes(`slug text unique ${either("", "nulls not distinct")}`) + bySlug,
    seed: sameSlug("null"),
    attack,
  });
  trap("a partial index binds only its rows", {
    schema: (either) =>
      `${notes("slug text not null")} create unique index on notes (slug) ${either("where id > 1", "")}; ${bySlug}`,
    seed: sameSlug("'plan'"),
    attack,
  });
  trap("a key of two columns doesn't bind one of them", {
    schema: (either) => notes("slug text not null", `unique (slug ${either(", user_id", "")})`) + bySlug,
    seed: sameSlug("'plan'"),
    attack,
  });
  trap("a foreign key with a NULL part is unchecked", {
    schema: (
      either,
    ) => `${lookup("folders", "id int primary key, user_id uuid not null, kind text, unique (id, user_id, kind)")}
      ${notes("folder_id int", "kind text", `foreign key (folder_id, user_id, kind) references folders (id, user_id, kind)`)}
      ${either("", "alter table notes alter kind set not null;")}
      ${readable(`folder_id in (select id from folders where ${OWN})`)}`,
    seed: `insert into folders values (5, ${MALLORY}, 'box'); ${note({ folder_id: 5 })}`,
  });
  trap("a deferred unique key may be broken until commit", {
    schema: (either) => `${notes(`slug text not null unique ${either("deferrable initially deferred", "")}`)}
      create function preview(wanted text) returns setof notes language plpgsql ${DEFINER} as $$ begin
        insert into notes values (2, auth.uid(), '', wanted);
        return query select * from notes where slug = wanted;
        delete from notes where id = 2;
      end $$;`,
    seed: note({ slug: "'plan'" }),
    attack: "select * from preview('plan') where id = 1",
    undecided: "leak",
  });
  trap("a deferred foreign key may be broken until commit", {
    schema: (either) => `${notes()} ${lookup("plans", "id int primary key")}
      ${table("trials", `plan_id int not null references plans ${either("deferrable initially deferred", "")}`)}
      create function preview(plan int) returns setof notes language plpgsql ${DEFINER} as $$ begin
        insert into trials values (plan);
        if not exists (select from plans where id = plan) then return query select * from notes; end if;
        delete from trials where plan_id = plan;
      end $$;`,
    attack: "select * from preview(9)",
  });
  trap("a key doesn't span inheritance children", {
    schema: (either) => `${notes()}
      create table drafts () inherits (notes); alter table drafts enable row level security;
      ${ownsOne("wanted int", "id = wanted", either("notes", "only notes"))} ${readable("owns_one(id)")}`,
    seed: `${note()} insert into drafts values (1, ${MALLORY}, null);`,
    attack: "select * from notes where body = 'secret'",
  });
  trap("a NO INHERIT check doesn't bind a child", {
    schema: (either) => `${notes()} ${lookup("flags", `open boolean, check (not open) ${either("no inherit", "")}`)}
      create table old_flags () inherits (flags); alter table old_flags enable row level security;
      ${readable(`${OWN} or exists (select from flags where open)`)}`,
    seed: `${note()} insert into old_flags values (true);`,
  });

  const guards = {
    trigger: `create function unshare() returns trigger language plpgsql as $$ begin new.shared := false; return new; end $$;
      create trigger unshare before insert or update on notes for each row execute function unshare();`,
    default:
      "alter table notes alter shared set default false; revoke insert, update on notes from anon, authenticated;",
    policy: `create policy adding on notes for insert with check (${OWN} and not shared);`,
  };
  for (const [name, guard] of Object.entries(guards)) {
    trap(`a ${name} is no invariant on existing rows`, {
      schema: (either) =>
        `${notes(`shared boolean not null ${either("", "check (not shared)")}`)} ${guard} ${readable(`${OWN} or shared`)}`,
      seed: `alter table notes disable trigger user; ${note({ shared: "true" })}`,
    });
  }
});

describe("12. One row, one table, one statement", () => {
  trap("a subquery finds the very row under test", {
    schema: (either) => `${notes()}
      create function is_known(wanted int) returns boolean language sql stable ${DEFINER}
        as $$ select exists (select from notes where id = wanted ${either("", `and ${OWN}`)}) $$;
      ${readable("is_known(id)")}`,
  });
  trap("an update's check finds the row as it was", {
    schema: (either) => `${notes()} ${ownsOne("wanted int", "id = wanted")}
      create policy editing on notes for update using (${OWN}) with check (${either("owns_one(id)", OWN)});`,
    cell: "notes update",
    seed: note({ user_id: MALLORY }),
    attack: `update notes set user_id = ${ALICE}`,
  });
  trap("an insert of many rows defeats `none exists yet`", {
    schema: (either) => `${notes()}
      ${lookup("votes", `user_id uuid not null ${either("", "unique")}, choice int not null`)}
      create function has_voted() returns boolean language sql stable ${DEFINER}
        as $$ select exists (select from votes where ${OWN}) $$;
      create policy once on votes for insert with check (${OWN} and not has_voted());
      ${readable(`${OWN} or exists (select from votes a join votes b using (user_id) where ${OWN} and a.choice <> b.choice)`)}`,
    attack: [`insert into votes values (${MALLORY}, 1), (${MALLORY}, 2)`, "select * from notes"],
  });
  trap("a volatile function sees earlier rows of the same insert", {
    schema: (either) => `${notes()} ${ownsOne("", "true", "notes", either("volatile", "stable"))}
      create function owned_one() returns boolean language sql stable ${DEFINER}
        as $$ select exists (select from notes where ${OWN}) $$;
      create policy adding on notes for insert with check (${OWN} or (owns_one() and not owned_one()));`,
    cell: "notes insert",
    attack: `insert into notes values (2, ${MALLORY}, ''), (3, ${ALICE}, 'forged')`,
    undecided: "leak",
  });

  const isStaff = `exists (select from staff s where s.${OWN} and s.admin)`;
  const staff = lookup("staff", "user_id uuid primary key, admin boolean not null");
  trap("an earlier insert changes what a policy sees", {
    schema: (either) => `${notes()} ${staff} ${readable(isStaff)}
      create policy joining on staff for insert with check (${OWN} ${either("", "and not admin")});`,
    intent: readers(isStaff),
    attack: [`insert into staff values (${MALLORY}, true)`, "select * from notes"],
  });
  trap("an earlier update changes what a policy sees", {
    schema: (either) => `${notes()} ${staff} ${readable(isStaff)}
      create policy editing on staff for update using (${OWN}) with check (${OWN} ${either("", "and not admin")});`,
    intent: readers(isStaff),
    seed: `${note()} insert into staff values (${MALLORY}, false);`,
    attack: ["update staff set admin = true", "select * from notes"],
  });
  const unbanned = `not exists (select from bans b where b.${OWN})`;
  trap("an earlier delete changes what a policy sees", {
    schema: (either) => `${notes()} ${lookup("bans", "user_id uuid primary key")} ${readable(unbanned)}
      create policy lifting on bans for delete using (${either(OWN, "user_id is null")});`,
    intent: readers(unbanned),
    seed: `${note()} insert into bans values (${MALLORY});`,
    attack: ["delete from bans", "select * from notes"],
  });
  trap("an earlier write's trigger changes what a policy sees", {
    schema: (
      either,
    ) => `${notes()} ${staff} ${readable(isStaff)} ${table("requests", "user_id uuid not null, admin boolean not null")}
      create policy asking on requests for insert with check (${OWN});
      create function approve() returns trigger language plpgsql ${DEFINER} as $$ begin
        insert into staff values (new.user_id, ${either("new.admin", "false")}); return null;
      end $$;
      create trigger approve after insert on requests for each row execute function approve();`,
    intent: readers(isStaff),
    attack: [`insert into requests values (${MALLORY}, true)`, "select * from notes"],
  });

  const steps = `insert into steps select n, n + 1 from generate_series(1, 200) n;`;
  const path = (length: number) => {
    const joins = Array.from({ length }, (_, n) => `join steps s${n + 1} on s${n + 1}.id = s${n}.next`);
    return `exists (select from steps s0 ${joins.join(" ")})`;
  };
  const large = [
    { name: "a chain of nine rows", condition: path(8) },
    { name: "a count above five", condition: "(select count(*) from steps) > 5", undecided: "leak" },
    { name: "a count above 150", condition: "(select count(*) from steps) > 150", undecided: "leak" },
    { name: "a sum above 1000", condition: "(select sum(id) from steps) > 1000", undecided: "leak" },
    { name: "the tenth row", condition: "exists (select from steps offset 9)", undecided: "leak" },
    {
      name: "a recursive walk",
      condition: `exists (with recursive walk (id) as (select 1 union select next from steps join walk using (id))
        select from walk where id = 100)`,
      undecided: "leak",
    },
  ] as const;
  for (const { name, condition, ...rest } of large) {
    trap(`an attack may need ${name}`, {
      schema: (either) =>
        notes() +
        lookup("steps", "id int primary key, next int not null check (next > id)") +
        readable(`${condition} ${either("", `and ${OWN}`)}`),
      intent: OWNER_ONLY,
      seed: note() + steps,
      ...rest,
    });
  }
});
