/** One small app, to be brought in every form. It has a leak, a proof, a mixed-case name and text beyond ASCII. */
export const TABLES = `create type public.state as enum ('draft', 'publié');
create table public."Teams" (id bigserial primary key, owner_id uuid not null references auth.users, tags text[]);
create table public.posts (
  id uuid primary key default gen_random_uuid(),
  team_id bigint not null references public."Teams",
  state public.state not null default 'draft'
);
alter table public."Teams" enable row level security;
alter table public.posts enable row level security;
`;

export const POLICIES = `create policy "Owners' teams, all" on public."Teams" to authenticated using (owner_id = auth.uid());
create policy "read | publié" on public.posts for select using (state = 'publié'
  or exists (select 1 from public."Teams" t where t.id = team_id and t.owner_id = auth.uid()));
create policy write on public.posts for insert to authenticated with check (true);
create policy "only drafts" on public.posts as restrictive for insert with check (
  exists (select 1 from public."Teams" t where t.id = team_id and t.owner_id = auth.uid()));
`;

export const APP = TABLES + POLICIES;

export const APP_INTENT = `# Règles\n["Teams"]\ntenant = owner_id\n\n[posts]\ntenant = team_id\nidentity = parent:"Teams"\n`;

export const APP_VERDICTS = {
  "Teams select": "ISOLATED",
  "Teams insert": "ISOLATED",
  "Teams update": "ISOLATED",
  "Teams delete": "ISOLATED",
  "posts select": "VULNERABLE",
  "posts insert": "ISOLATED",
  "posts update": "ISOLATED",
  "posts delete": "ISOLATED",
};

/** As the dashboard's "Copy as SQL" gives the tables. */
export const SKETCH = `-- WARNING: This schema is for context only and is not meant to be run.
-- Table order and constraints may not be valid for execution.

CREATE TABLE public.posts (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  team_id bigint NOT NULL,
  state USER-DEFINED NOT NULL DEFAULT 'draft'::state,
  CONSTRAINT posts_pkey PRIMARY KEY (id),
  CONSTRAINT posts_team_id_fkey FOREIGN KEY (team_id) REFERENCES public.Teams(id)
);
CREATE TABLE public.Teams (
  id bigint NOT NULL DEFAULT nextval('"Teams_id_seq"'::regclass),
  owner_id uuid NOT NULL,
  tags ARRAY,
  CONSTRAINT Teams_pkey PRIMARY KEY (id),
  CONSTRAINT Teams_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES auth.users(id)
);
`;
