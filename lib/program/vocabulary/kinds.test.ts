import { beforeAll, expect, test } from "vitest";
import { load } from "../../../test/support/sandbox";
import { findRelation } from "../../schema/catalog/lookup";
import { columnKind } from "./columns";
import { tableKind } from "./tables";

const USER = "uuid not null references auth.users";

/** A table's name, its kind, and its columns. A column is `text` unless it has a type, and ends in its kind if it has one. */
const TABLES = [
  [
    "profiles",
    "profile",
    `id ${USER} primary key; username -> display; bio -> display; city -> display; email -> personal;
    email_address -> personal; date_of_birth date -> personal; stripe_customer_id -> personal; wallet_address; email_sent_at timestamptz;
    show_email bool; email_template; role -> privilege; is_admin bool -> privilege; user_type text check (user_type in ('buyer', 'admin')) -> privilege;
    plan -> entitlement; is_premium bool -> entitlement; credits int -> entitlement; paid_until date -> entitlement; subscription_status -> entitlement;
    is_verified bool -> approval; banned_at timestamptz -> approval; balance numeric -> payment; xp int -> score; followers_count int -> counter;
    daily_views_used int; is_public bool -> publishing; updated_at timestamptz -> timestamp; password_hash -> secret; "openaiApiKey" -> secret;
    referral_code; share_token; public_key; total_tokens int; content_hash`,
  ],
  [
    "posts",
    "content",
    `id int primary key; author_id ${USER}; title; slug; status text check (status in ('draft', 'published')) -> publishing;
    featured_image; is_featured bool -> approval; views int -> counter`,
  ],
  ["post_images", "content", "post_id int references posts; url"],
  ["comments", "social", `post_id int references posts; parent_id int; user_id ${USER}; moderation_status -> approval`],
  [
    "products",
    "content",
    `id int primary key; seller_id ${USER}; name; price numeric; average_rating numeric -> counter`,
  ],
  ["reviews", "social", `product_id int references products; user_id ${USER}; rating int`],
  ["testimonials", "content", "name; email -> personal; approved bool -> approval"],
  ["restaurants", null, `owner_id ${USER}; name; phone; address; owner_email -> personal`],
  ["events", "content", "title; address; contact_email"],
  ["calendar_events", null, `user_id ${USER}; title`],
  ["webhook_jobs", null, "name; payload jsonb"],
  ["meal_plans", null, `user_id ${USER}; name`],
  ["plans", "content", "name; price numeric; max_users int; tier"],
  ["team_members", "content", "name -> display; role; photo_url -> display; email"],
  ["teams", null, "id int primary key; name; slug"],
  ["memberships", null, `team_id int references teams; user_id ${USER}; role -> privilege`],
  ["user_roles", null, `user_id ${USER} unique; role -> privilege`],
  ["experiences", null, `user_id ${USER}; role`],
  ["invitations", "invitation", "email -> personal; code -> secret; role -> privilege"],
  ["countries", "reference", "code; name"],
  ["categories", "reference", "id int primary key; parent_id int references categories; name"],
  ["expense_categories", null, `user_id ${USER}; name`],
  ["fuels", "reference", "code; name; description"],
  ["site_settings", "site", "key; value; contact_email; phone; smtp_password -> secret"],
  ["company", "site", "id int primary key check (id = 1); email; address"],
  ["api_keys", "private", `user_id ${USER}; key_hash -> secret; key_prefix`],
  ["share_links", null, `user_id ${USER}; token`],
  ["page_connections", "private", `user_id ${USER}; page_access_token -> secret; next_page_token`],
  ["contact_messages", "form", "name; email -> personal; message"],
  ["guest_notes", "form", "phone -> personal; message"],
  ["page_views", "form", "path; visitor inet -> personal"],
  ["customers", "private", "name; phone -> personal; address -> personal"],
  ["clients", null, "name; logo_url"],
  [
    "orders",
    "private",
    `id int primary key; user_id ${USER}; total numeric -> payment; payment_status -> payment; status -> workflow; state; shipping_address -> personal`,
  ],
  ["order_items", "private", "order_id int references orders; unit_price numeric -> payment; quantity int"],
  [
    "withdrawal_requests",
    "private",
    `user_id ${USER}; amount numeric -> payment; bank_name; account_number -> personal; admin_notes -> approval`,
  ],
  ["bills", "private", `user_id ${USER}; amount numeric; is_paid bool`],
  ["journal_lines", null, "account_number"],
  [
    "todos",
    null,
    `id int primary key; user_id ${USER}; status text check (status in ('open', 'blocked', 'done')); story_points int`,
  ],
  ["todo_comments", null, `todo_id int references todos; user_id ${USER}`],
  ["friendships", null, `user_id ${USER}; status text check (status in ('pending', 'accepted')) -> workflow`],
  ["flashcards", null, `user_id ${USER}; last_reviewed_at timestamptz`],
  ["quiz_attempts", null, `user_id ${USER}; score int -> score; passed bool -> score; max_score int`],
  ["messages", "private", `sender_id ${USER}; recipient_id ${USER}`],
  ["chat_messages", "private", `conversation_id int; user_id ${USER}; role text check (role in ('user', 'assistant'))`],
  ["live_chat_messages", null, `user_id ${USER}; body`],
  ["notifications", "notification", `user_id ${USER}`],
  ["audit_logs", "log", "ip_address -> personal"],
  ["geocode_cache", "cache", "query"],
  [
    "perfis",
    "profile",
    `id ${USER} primary key; nome -> display; cpf -> personal; data_de_nascimento date -> personal; papel -> privilege; plano -> entitlement; senha_hash -> secret`,
  ],
  [
    "pedidos",
    "private",
    "id int primary key; cliente_telefone -> personal; email_cliente -> personal; valor_total numeric -> payment; status_pagamento -> payment; criado_em timestamptz -> timestamp",
  ],
  ["itens_pedido", "private", "pedido_id int references pedidos; preco_unitario numeric -> payment"],
  ["categorias_produtos", "reference", "nome"],
  [
    "solicitudes",
    "form",
    "correo -> personal; estado text default 'pendiente' -> workflow; aprobado_por uuid -> approval",
  ],
  ["commandes", "private", "adresse_livraison -> personal; total_ttc numeric -> payment; statut_paiement -> payment"],
  [
    "kunden",
    "private",
    "telefonnummer -> personal; rechnungsadresse -> personal; geburtsdatum date -> personal; kundennummer",
  ],
  ["prodotti", "content", "prezzo numeric; pubblicato bool -> publishing"],
  [
    "gebruikers",
    "profile",
    "gebruikersnaam -> display; wachtwoord -> secret; rol -> privilege; emailadres -> personal",
  ],
  ["siswa", "private", "alamat -> personal; no_hp -> personal; tanggal_lahir date -> personal"],
  ["sekolah", null, "alamat; nomor_telepon"],
  ["kullanicilar", "profile", '"şifre" -> secret; eposta -> personal; bakiye numeric -> payment'],
].map(([name, kind, text]) => {
  const columns = text.split(";").map((column) => column.trim().split(" -> "));
  const definitions = columns.map(([definition]) => (definition.includes(" ") ? definition : `${definition} text`));
  return { name, kind, definitions, kinds: columns.map(([, own]) => own ?? null) };
});

let catalog: Awaited<ReturnType<typeof load>>["catalog"];
beforeAll(async () => {
  const tables = TABLES.map(({ name, definitions }) => `create table ${name} (${definitions.join(", ")});`);
  const loaded = await load(`create extension if not exists supabase_vault;
    ${tables.join("\n")}
    create table grades_of_steel (id int primary key, name text, density numeric);
    create table beams (grade int references grades_of_steel);
    insert into grades_of_steel values (1, 'mild', 7.85);
    create table alloys (id int primary key, name text, density numeric);
    create view directory as select id, email, raw_user_meta_data from auth.users;`);
  expect(loaded.failures).toEqual([]);
  catalog = loaded.catalog;
});

function kindsIn(name, schema = "public") {
  const table = findRelation(catalog, schema, name);
  return Object.fromEntries(table.columns.map((column, index) => [column.name, columnKind(catalog, table, index)]));
}

test.each(TABLES)("$name is $kind", ({ name, kind, kinds }) => {
  const table = findRelation(catalog, "public", name);
  const columns = Object.fromEntries(table.columns.map((column, index) => [column.name, kinds[index]]));
  expect({ kind: tableKind(catalog, table), columns: kindsIn(name) }).toEqual({ kind, columns });
});

test("a table with columns of its own is reference data only if it is seeded and referred to", () => {
  expect(tableKind(catalog, findRelation(catalog, "public", "grades_of_steel"))).toBe("reference");
  expect(tableKind(catalog, findRelation(catalog, "public", "alloys"))).toBeNull();
});

test("the platform's tables, and views of them", () => {
  expect(kindsIn("users", "auth")).toMatchObject({
    id: null,
    email: "personal",
    encrypted_password: "secret",
    recovery_token: "secret",
    email_change_token_new: "secret",
    recovery_sent_at: null,
    raw_app_meta_data: "privilege",
  });
  expect(kindsIn("decrypted_secrets", "vault")).toMatchObject({ name: null, decrypted_secret: "secret" });
  expect(kindsIn("directory")).toEqual({ id: null, email: "personal", raw_user_meta_data: "personal" });
});
