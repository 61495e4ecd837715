import { beforeAll, describe, expect, test } from "vitest";
import { type IntentFixture, intentFixture } from "../../../../test/support/intent";

/** Each table's ownership as `identity(columns)`, with a `?` where it is doubtful. */
async function infer(schema, options, text) {
  const app = await intentFixture(schema, options);
  const { intent } = await app.resolve(text);
  const found = {};
  for (const { table, ownership, rules } of intent.tables.values()) {
    const { name, columns } = app.catalog.relations.get(table);
    const names = ownership?.columns.map((index) => columns[index].name);
    const summary = ownership ? `${ownership.identity}(${names.join(", ")})${ownership.plain ? "" : "?"}` : "nobody";
    found[name] = { summary, sql: rules.select.sql, lines: ownership?.lines };
  }
  return { app, found };
}

const USER = "uuid not null references auth.users";

describe("a Supabase app", () => {
  let app: IntentFixture;
  let found: Awaited<ReturnType<typeof infer>>["found"];
  beforeAll(async () => {
    ({ app, found } = await infer(`
      create table profiles (id uuid primary key references auth.users, invited_by uuid references auth.users, mentor_id uuid references auth.users);
      create table notes (id int primary key, user_id ${USER}, updated_by ${USER});
      create table posts (id int primary key, writer uuid not null references profiles);
      create table drafts (who uuid default auth.uid());
      create table "Receipt" ("userId" text not null);
      create table quotes (author text not null);
      create table guests (user_id uuid);
      create table messages (sender_id ${USER}, recipient_id ${USER});
      create table reports (reporter_id ${USER}, reported_user_id ${USER});
      create table approvals (approved_by ${USER});
      create table products (id int primary key, created_by ${USER});
      create policy p on products for insert with check (created_by = auth.uid());
      create table recipes (created_by uuid);
      create function me() returns uuid language sql return (select auth.uid());
      create function is_me(who uuid) returns boolean language plpgsql as $$ begin return who = me(); end $$;
      create policy p on recipes for update using (is_me(created_by));
      create table countries (code text primary key);
      create policy p on countries using (true);

      create table likes (post_id int references posts, user_id ${USER}, primary key (post_id, user_id));
      create table attachments (id int primary key, note_id int not null references notes on delete cascade);
      create table thumbnails (attachment_id int not null);
      create table replies (note_id int not null references notes on delete cascade);
      create policy p on replies for insert with check (true);
      create table note_tags (note_id int not null references notes);
      create table prices (product_id int not null references products);
      create table hens (id int primary key, egg_id int);
      create table eggs (id int primary key, hen_id int references hens);

      create table teams (id uuid primary key);
      create table team_members (team_id uuid not null references teams, user_id ${USER});
      create table team_invitations (team_id uuid not null references teams, user_id ${USER}, unique (team_id, user_id));
      create table docs (team_id uuid not null references teams, created_by ${USER});
      create table comments (team_id uuid not null references teams, user_id ${USER});
      create policy p on comments for select using (team_id in (select team_id from team_members));

      create table invoices (org_id uuid not null);
      create policy p on invoices using (org_id = (auth.jwt() -> 'app_metadata' ->> 'org')::uuid);
      create table refunds (org_id uuid not null);
      create table leads (company_id text not null);
      create policy p on leads using (company_id = auth.jwt() -> 'user_metadata' ->> 'company');
      create policy q on leads using (company_id = current_setting('request.headers')::json ->> 'x-company');
      create table pages (role text not null);
      create policy p on pages using (role = auth.jwt() -> 'app_metadata' ->> 'role');
      create policy p on storage.objects using (true);`));
  });

  test.each([
    ["profiles", "uid(id)"],
    ["notes", "uid(user_id)"],
    ["posts", "uid(writer)"],
    ["drafts", "uid(who)"],
    ["Receipt", "uid(userId)"],
    ["quotes", "nobody"],
    ["guests", "uid(user_id)?"],
    ["messages", "uid(sender_id, recipient_id)"],
    ["reports", "uid(reporter_id)"],
    ["approvals", "uid(approved_by)?"],
    ["products", "uid(created_by)?"],
    ["recipes", "uid(created_by)"],
    ["countries", "nobody"],
    ["likes", "uid(user_id)"],
    ["attachments", "parent(note_id)"],
    ["thumbnails", "parent(attachment_id)?"],
    ["replies", "parent(note_id)?"],
    ["note_tags", "parent(note_id)"],
    ["prices", "nobody"],
    ["hens", "nobody"],
    ["teams", "member(id)"],
    ["team_members", "member(team_id)"],
    ["docs", "member(team_id)"],
    ["comments", "uid(user_id)"],
    ["invoices", "jwt(org_id)"],
    ["refunds", "jwt(org_id)"],
    ["leads", "nobody"],
    ["pages", "nobody"],
    ["objects", "uid(owner, owner_id)?"],
  ])("%s: %s", (table, summary) => {
    expect(found[table].summary).toBe(summary);
  });

  test("likes and invitations are not memberships", () => {
    expect(found.posts.sql).toBe("posts.writer = auth.uid()");
    expect(found.docs.sql).not.toContain("invitations");
  });

  test("a tenant's members also own a user's row where the policies read the tenant column", () => {
    expect(found.comments.sql).toBe(
      "comments.user_id = auth.uid() or exists (select 1 from public.team_members m where m.team_id = comments.team_id and m.user_id = auth.uid())",
    );
  });

  test.each(["Receipt", "docs", "refunds"])("the lines for %s declare what was inferred", async (table) => {
    const { rules } = await app.table(table, [`["${table}"]`, ...found[table].lines].join("\n"));
    expect([rules.select.source, rules.select.sql]).toEqual(["declared", found[table].sql]);
  });

  test("a child follows its parent's declared owner", async () => {
    const { rules } = await app.table("attachments", "[notes]\ntenant = updated_by");
    expect(rules.select.sql).toContain("p.updated_by = auth.uid()");
  });

  test("a section without a tenant has an inferred owner", async () => {
    const { ownership } = await app.table("notes", "[notes]\nall = user_id = auth.uid()");
    expect(ownership.source).toBe("inferred");
  });
});

test("profiles with a key of their own, which name an employer", async () => {
  const { found } = await infer(`
    create table companies (id uuid primary key);
    create table profiles (id uuid primary key default gen_random_uuid(), user_id ${USER} unique, company_id uuid references companies);
    create policy p on profiles using (company_id is not null);
    create table goals (profile_id uuid not null references profiles);
    create table deals (company_id uuid not null references companies);`);
  expect(found.profiles.sql).toBe("profiles.user_id = auth.uid()");
  expect(found.goals.summary).toBe("parent(profile_id)");
  expect(found.deals.lines).toEqual(["tenant = company_id", "identity = member:profiles(company_id, user_id)"]);
});

test("a join table is a membership, and another pair of the same keys is not", async () => {
  const { found } = await infer(`
    create table orgs (id uuid primary key);
    create table squads (id uuid primary key);
    create table users_on_org (org_id uuid references orgs, user_id ${USER}, primary key (org_id, user_id));
    create table user_consents (org_id uuid references orgs, user_id ${USER}, primary key (org_id, user_id));
    create table squad_members (squad_id uuid references squads, org_id uuid references orgs, user_id ${USER});
    create table deals (org_id uuid not null references orgs);
    create table boards (id uuid primary key);
    create table chats (board_id uuid references boards, user_id ${USER});
    create policy p on deals using (exists (select from chats));`);
  expect(found.boards.summary).toBe("nobody");
  expect(found.deals.sql.match(/public\.\w+/g)).toEqual(["public.users_on_org"]);
});

test("a setting names the tenant wherever its key goes", async () => {
  const { found } = await infer(
    `create function tenant() returns int language sql return nullif(current_setting('app.tenant', true), '')::int;
     create table tenants (id int primary key);
     create table orders (tenant_id int not null references tenants, user_id uuid not null);
     create policy p on orders using (tenant_id = tenant());
     create table forgotten (belongs_to int not null references tenants);`,
    { platform: "postgres" },
  );
  expect(Object.values(found).map(({ summary }) => summary)).toEqual([
    "setting(id)",
    "setting(tenant_id)",
    "setting(belongs_to)",
  ]);
});

describe.each([
  [
    "Portuguese",
    "perfis usuario_id empresas empresa_id membros_empresa papel criado_por aprovado_por convites pedidos pedido_id itens_pedido organizacoes organizacao_id",
  ],
  [
    "Spanish",
    "perfiles id_usuario equipos equipo_id equipo_miembros rol creado_por revisado_por invitaciones facturas factura_id lineas_factura canales canal_id",
  ],
  [
    "French",
    "profils utilisateur_id entreprises entreprise_id membres role cree_par modifie_par invitations commandes commande_id lignes_de_commande bureaux bureau_id",
  ],
  [
    "German",
    "benutzerprofile benutzer_id vereine verein_id vereinsmitglieder rolle erstellt_von geaendert_von einladungen rechnungen rechnung_id rechnungspositionen kunden kunde_id",
  ],
  [
    "Italian",
    "profili utente_id aziende azienda_id membri_azienda ruolo creato_da modificato_da inviti ordini ordine_id righe_ordine clienti cliente_id",
  ],
  [
    "Dutch",
    "profielen gebruiker_id organisaties organisatie_id organisatie_leden rol aangemaakt_door gewijzigd_door uitnodigingen facturen factuur_id factuur_regels klanten klant_id",
  ],
  [
    "Indonesian",
    "profil id_pengguna tim id_tim anggota_tim peran dibuat_oleh diubah_oleh undangan pesanan id_pesanan rincian_pesanan buku id_buku",
  ],
  [
    "Turkish",
    "profiller kullanici_id ekipler ekip_id ekip_uyeleri rol olusturan_id guncelleyen_id davetler siparisler siparis_id siparis_kalemleri dosyalar dosya_id",
  ],
])("a schema in %s", (_, names) => {
  const [
    profiles,
    user,
    tenants,
    tenant,
    members,
    role,
    creator,
    editor,
    invites,
    orders,
    order,
    items,
    parents,
    parent,
  ] = names.split(" ");

  test("has its owners, tenants and memberships inferred from names", async () => {
    const { found } = await infer(`
      create table ${profiles} (id uuid primary key);
      create table ${tenants} (id int primary key);
      create table ${members} (${tenant} int not null references ${tenants}, ${user} uuid not null, ${role} text);
      create table ${invites} (${tenant} int references ${tenants}, ${user} uuid, ${role} text, unique (${tenant}, ${user}));
      create table shared (${tenant} int not null references ${tenants}, ${creator} ${USER});
      create table ${orders} (id int primary key, ${user} uuid not null, ${editor} ${USER});
      create table ${items} (${order} int not null references ${orders});
      create table ${parents} (id int primary key, ${user} uuid not null);
      create table unlinked (${parent} int not null);`);
    const summaries = [profiles, "shared", orders, items, "unlinked"].map((table) => found[table].summary);
    expect(summaries).toEqual([
      "uid(id)",
      `member(${tenant})`,
      `uid(${user})`,
      `parent(${order})`,
      `parent(${parent})?`,
    ]);
    expect(found.shared.sql.match(/public\.\w+/g)).toEqual([`public.${members}`]);
  });
});

test("a table of members' payments is not a list of members", async () => {
  const { found } = await infer(`
    create table empresas (id int primary key);
    create table pagamentos_membros (empresa_id int references empresas, usuario_id ${USER});
    create table usuario_favoritos (empresa_id int references empresas, usuario_id ${USER}, unique (empresa_id, usuario_id));`);
  expect(found.empresas.summary).toBe("nobody");
});
