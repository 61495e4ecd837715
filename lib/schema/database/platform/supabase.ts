/** An empty Supabase project, as far as migrations and access rules can tell. It is built into the data directory. */

export const API_ROLES: readonly string[] = ["anon", "authenticated", "service_role"];
const API = API_ROLES.join(", ");

const ROLE_OPTIONS: Readonly<Record<string, string>> = {
  anon: "",
  authenticated: "",
  service_role: "bypassrls",
  authenticator: `login noinherit in role ${API}`,
  supabase_admin: "login superuser createdb createrole replication bypassrls",
  supabase_auth_admin: "login noinherit createrole",
  supabase_storage_admin: "login noinherit createrole",
  supabase_functions_admin: "login noinherit createrole",
  supabase_realtime_admin: "noinherit",
  supabase_replication_admin: "login replication",
  supabase_read_only_user: "login bypassrls in role pg_read_all_data",
  dashboard_user: "createdb createrole replication",
  pgbouncer: "login",
  pgsodium_keyiduser: "",
  pgsodium_keyholder: "",
  pgsodium_keymaker: "",
  pgtle_admin: "",
  supabase_etl_admin: "login replication",
};

export const SUPABASE_ROLES: readonly string[] = Object.keys(ROLE_OPTIONS);
export const SUPABASE_SCHEMAS: readonly string[] = [
  "auth",
  "storage",
  "realtime",
  "extensions",
  "graphql_public",
  "supabase_functions",
  "supabase_migrations",
];

const claim = (name: string): string => `coalesce(
    nullif(current_setting('request.jwt.claim.${name}', true), ''),
    nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> '${name}')`;

const AUTH = `
create table auth.users (
  instance_id uuid,
  id uuid primary key,
  aud varchar(255),
  role varchar(255),
  email varchar(255),
  encrypted_password varchar(255),
  email_confirmed_at timestamptz,
  invited_at timestamptz,
  confirmation_token varchar(255),
  confirmation_sent_at timestamptz,
  recovery_token varchar(255),
  recovery_sent_at timestamptz,
  email_change_token_new varchar(255),
  email_change varchar(255),
  email_change_sent_at timestamptz,
  last_sign_in_at timestamptz,
  raw_app_meta_data jsonb,
  raw_user_meta_data jsonb,
  is_super_admin boolean,
  created_at timestamptz,
  updated_at timestamptz,
  phone text unique,
  phone_confirmed_at timestamptz,
  phone_change text default '',
  phone_change_token varchar(255) default '',
  phone_change_sent_at timestamptz,
  confirmed_at timestamptz generated always as (least(email_confirmed_at, phone_confirmed_at)) stored,
  email_change_token_current varchar(255) default '',
  email_change_confirm_status smallint default 0,
  banned_until timestamptz,
  reauthentication_token varchar(255) default '',
  reauthentication_sent_at timestamptz,
  is_sso_user boolean not null default false,
  deleted_at timestamptz,
  is_anonymous boolean not null default false
);
create unique index users_email_partial_key on auth.users (email) where not is_sso_user;

create type auth.aal_level as enum ('aal1', 'aal2', 'aal3');
create type auth.factor_type as enum ('totp', 'webauthn', 'phone');
create type auth.factor_status as enum ('unverified', 'verified');

create table auth.identities (
  provider_id text not null,
  user_id uuid not null references auth.users on delete cascade,
  identity_data jsonb not null,
  provider text not null,
  last_sign_in_at timestamptz,
  created_at timestamptz,
  updated_at timestamptz,
  email text generated always as (lower(identity_data ->> 'email')) stored,
  id uuid primary key default gen_random_uuid(),
  unique (provider_id, provider)
);
create table auth.oauth_clients (
  id uuid primary key,
  client_secret_hash text,
  registration_type text not null,
  redirect_uris text not null,
  grant_types text not null,
  client_name text,
  client_uri text,
  logo_uri text,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now(),
  deleted_at timestamptz,
  client_type text not null default 'confidential',
  token_endpoint_auth_method text not null
);
create table auth.oauth_consents (
  id uuid primary key,
  user_id uuid not null references auth.users on delete cascade,
  client_id uuid not null references auth.oauth_clients on delete cascade,
  scopes text not null,
  granted_at timestamptz not null default now(),
  revoked_at timestamptz
);
create table auth.oauth_authorizations (
  id uuid primary key,
  authorization_id text not null,
  client_id uuid not null references auth.oauth_clients on delete cascade,
  user_id uuid references auth.users on delete cascade,
  redirect_uri text not null,
  scope text not null,
  state text,
  resource text,
  code_challenge text,
  status text not null default 'pending',
  authorization_code text,
  created_at timestamptz not null default now(),
  expires_at timestamptz not null default now(),
  approved_at timestamptz,
  nonce text
);
create table auth.webauthn_credentials (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  credential_id bytea not null,
  public_key bytea not null,
  friendly_name text not null default '',
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now(),
  last_used_at timestamptz
);
create table auth.sessions (
  id uuid primary key,
  user_id uuid not null references auth.users on delete cascade,
  created_at timestamptz,
  updated_at timestamptz,
  factor_id uuid,
  aal auth.aal_level,
  not_after timestamptz,
  refreshed_at timestamp,
  user_agent text,
  ip inet,
  tag text,
  oauth_client_id uuid references auth.oauth_clients on delete cascade,
  refresh_token_hmac_key text,
  refresh_token_counter bigint,
  scopes text
);
create table auth.refresh_tokens (
  instance_id uuid,
  id bigint primary key,
  token varchar(255) unique,
  user_id varchar(255),
  revoked boolean,
  created_at timestamptz,
  updated_at timestamptz,
  parent varchar(255),
  session_id uuid references auth.sessions on delete cascade
);
create table auth.mfa_factors (
  id uuid primary key,
  user_id uuid not null references auth.users on delete cascade,
  friendly_name text,
  factor_type auth.factor_type not null,
  status auth.factor_status not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  secret text,
  phone text,
  last_challenged_at timestamptz,
  web_authn_credential jsonb,
  web_authn_aaguid uuid
);
create table auth.mfa_challenges (
  id uuid primary key,
  factor_id uuid not null references auth.mfa_factors on delete cascade,
  created_at timestamptz not null,
  verified_at timestamptz,
  ip_address inet not null,
  otp_code text
);
create table auth.mfa_amr_claims (
  session_id uuid not null references auth.sessions on delete cascade,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  authentication_method text not null,
  id uuid primary key
);
create table auth.audit_log_entries (
  instance_id uuid,
  id uuid primary key,
  payload json,
  created_at timestamptz,
  ip_address varchar(64) not null default ''
);
create table auth.sso_providers (id uuid primary key, resource_id text, created_at timestamptz, updated_at timestamptz,
  disabled boolean);
create table auth.sso_domains (
  id uuid primary key,
  sso_provider_id uuid not null references auth.sso_providers on delete cascade,
  domain text not null,
  created_at timestamptz,
  updated_at timestamptz
);

create table auth.one_time_tokens (
  id uuid primary key,
  user_id uuid not null references auth.users on delete cascade,
  token_type text not null,
  token_hash text not null,
  relates_to text not null,
  created_at timestamp not null default now(),
  updated_at timestamp not null default now()
);
create table auth.flow_state (
  id uuid primary key,
  user_id uuid,
  auth_code text,
  code_challenge text,
  provider_type text not null,
  provider_access_token text,
  provider_refresh_token text,
  created_at timestamptz,
  updated_at timestamptz,
  authentication_method text not null
);
create table auth.saml_providers (
  id uuid primary key,
  sso_provider_id uuid not null references auth.sso_providers on delete cascade,
  entity_id text not null unique,
  metadata_xml text not null,
  metadata_url text,
  attribute_mapping jsonb,
  created_at timestamptz,
  updated_at timestamptz
);

create function auth.jwt() returns jsonb language sql stable as $$
  select coalesce(
    nullif(current_setting('request.jwt.claim', true), ''),
    nullif(current_setting('request.jwt.claims', true), ''))::jsonb $$;
create function auth.uid() returns uuid language sql stable as $$ select ${claim("sub")}::uuid $$;
create function auth.role() returns text language sql stable as $$ select ${claim("role")} $$;
create function auth.email() returns text language sql stable as $$ select ${claim("email")} $$;
`;

/**
 * Storage's own trigger functions, past and present. `supabase db pull` copies their triggers into migrations. They keep
 * Storage's books, and refuse nothing that comes through its API.
 */
const STORAGE_TRIGGER_FUNCTIONS = `protect_delete enforce_bucket_name_length update_updated_at_column
  delete_prefix_hierarchy_trigger objects_insert_prefix_trigger objects_update_prefix_trigger prefixes_insert_trigger
  objects_delete_cleanup objects_update_cleanup prefixes_delete_cleanup objects_update_level_trigger`
  .split(/\s+/)
  .map(
    (name) => `create function storage.${name}() returns trigger language plpgsql as $$
      begin if tg_op = 'DELETE' then return old; end if; return new; end $$;`,
  )
  .join("\n");

const STORAGE = `
create type storage.buckettype as enum ('STANDARD', 'ANALYTICS', 'VECTOR');
create table storage.buckets (
  id text primary key,
  name text not null unique,
  owner uuid,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  public boolean default false,
  avif_autodetection boolean default false,
  file_size_limit bigint,
  allowed_mime_types text[],
  owner_id text,
  type storage.buckettype not null default 'STANDARD',
  versioning_status text not null default 'DISABLED'
);
create table storage.objects (
  id uuid primary key default gen_random_uuid(),
  bucket_id text references storage.buckets,
  name text,
  owner uuid,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  last_accessed_at timestamptz default now(),
  metadata jsonb,
  path_tokens text[] generated always as (string_to_array(name, '/')) stored,
  version text,
  owner_id text,
  user_metadata jsonb,
  archived_at timestamptz,
  is_delete_marker boolean not null default false,
  is_versioned boolean not null default false,
  unique (bucket_id, name)
);
-- Storage has dropped this table, but older migrations give it policies.
create table storage.prefixes (
  bucket_id text not null references storage.buckets,
  name text not null,
  level integer not null generated always as (array_length(string_to_array(name, '/'), 1)) stored,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  primary key (bucket_id, level, name)
);
create table storage.s3_multipart_uploads (
  id text primary key,
  in_progress_size bigint not null default 0,
  upload_signature text not null,
  bucket_id text not null references storage.buckets,
  key text not null,
  version text not null,
  owner_id text,
  created_at timestamptz not null default now(),
  user_metadata jsonb
);
create table storage.s3_multipart_uploads_parts (
  id uuid primary key default gen_random_uuid(),
  upload_id text not null references storage.s3_multipart_uploads on delete cascade,
  size bigint not null default 0,
  part_number integer not null,
  bucket_id text not null references storage.buckets,
  key text not null,
  etag text not null,
  owner_id text,
  version text not null,
  created_at timestamptz not null default now()
);
grant all on storage.buckets, storage.objects, storage.prefixes to ${API};
grant select on storage.s3_multipart_uploads, storage.s3_multipart_uploads_parts to ${API};

create function storage.foldername(name text) returns text[] language sql immutable as $$
  select trim_array(string_to_array(nullif(name, ''), '/'), 1) $$;
create function storage.filename(name text) returns text language sql immutable as $$
  select split_part(nullif(name, ''), '/', -1) $$;
create function storage.extension(name text) returns text language sql immutable as $$
  select split_part(split_part(nullif(name, ''), '/', -1), '.', -1) $$;
create function storage.operation() returns text language sql stable as $$
  select current_setting('storage.operation', true) $$;
create function storage.allow_only_operation(expected_operation text) returns boolean language sql stable as $$
  select coalesce(
    regexp_replace(storage.operation(), '^storage[.]', '') =
      nullif(regexp_replace(expected_operation, '^storage[.]', ''), ''),
    false) $$;
create function storage.allow_any_operation(expected_operations text[]) returns boolean language sql stable as $$
  select exists (select from unnest(expected_operations) expected where storage.allow_only_operation(expected)) $$;
${STORAGE_TRIGGER_FUNCTIONS}
`;

const REALTIME = `
create table realtime.messages (
  topic text not null,
  extension text not null,
  payload jsonb,
  event text,
  private boolean default false,
  updated_at timestamp not null default now(),
  inserted_at timestamp not null default now(),
  id uuid not null default gen_random_uuid(),
  primary key (id)
);
grant select, insert, update on realtime.messages to ${API};
create function realtime.topic() returns text language sql stable as $$
  select nullif(current_setting('realtime.topic', true), '') $$;
create function realtime.send(payload jsonb, event text, topic text, private boolean default true)
returns void language plpgsql as $$
begin
  insert into realtime.messages (payload, event, topic, private, extension)
  values (send.payload, send.event, send.topic, send.private, 'broadcast');
exception when others then
  null;
end $$;
create function realtime.broadcast_changes(
  topic_name text, event_name text, operation text, table_name text, table_schema text, new record, old record,
  level text default 'ROW'
) returns void language plpgsql as $$
begin
  perform realtime.send(
    jsonb_build_object('old_record', old, 'record', new, 'operation', operation, 'table', table_name, 'schema', table_schema),
    event_name, topic_name);
end $$;
set client_min_messages = error;
create publication supabase_realtime;
`;

/** Each service owns the tables of its schema, and all of them have row-level security on. */
const OWNERSHIP = `
do $$
declare
  item record;
begin
  for item in
    select schemaname, tablename, 'supabase_' || schemaname || '_admin' as owner
    from pg_tables where schemaname in ('auth', 'storage', 'realtime')
  loop
    execute format('grant all on schema %I to %I', item.schemaname, item.owner);
    execute format('alter table %I.%I enable row level security, owner to %I', item.schemaname, item.tablename, item.owner);
  end loop;
end $$;
`;

const defaultGrants = (action: (objects: string) => string): string =>
  ["tables", "functions", "sequences"]
    .map((objects) => `alter default privileges in schema public ${action(objects)} ${API};`)
    .join("\n");

export const SUPABASE_PROFILE = `
${SUPABASE_ROLES.map((role) => `create role ${role} ${ROLE_OPTIONS[role]};`).join("\n")}
grant ${API} to postgres;
${SUPABASE_SCHEMAS.map((schema) => `create schema ${schema};`).join("\n")}
grant usage on schema public, auth, storage, realtime, extensions, graphql_public, supabase_functions to ${API};
create extension pgcrypto schema extensions;
create extension "uuid-ossp" schema extensions;
create table supabase_migrations.schema_migrations (version text primary key, statements text[], name text);
${AUTH}
${STORAGE}
${REALTIME}
${OWNERSHIP}
${defaultGrants((objects) => `grant all on ${objects} to`)}
`;

export const WITHOUT_DEFAULT_GRANTS = defaultGrants((objects) => `revoke all on ${objects} from`);

/** Removes the Supabase profile, and leaves only what `initdb` made. */
export const WITHOUT_SUPABASE = `
drop publication supabase_realtime;
drop schema ${SUPABASE_SCHEMAS.join(", ")} cascade;
drop owned by ${SUPABASE_ROLES.join(", ")};
drop role ${SUPABASE_ROLES.join(", ")};
`;
