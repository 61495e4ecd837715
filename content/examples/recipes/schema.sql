-- A recipe box, checked with no intent: ownership is inferred from
-- the foreign keys, and what might be meant is assumed or asked.
create table recipes (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users,
  title text not null,
  is_published boolean not null default false
);
alter table recipes enable row level security;

create policy "Cooks manage their recipes" on recipes
  for all to authenticated using (user_id = auth.uid());

create policy "Published recipes are readable" on recipes
  for select using (is_published);

create table meal_plans (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users,
  week date not null
);
alter table meal_plans enable row level security;

create policy "Cooks manage their plans" on meal_plans
  for all to authenticated using (user_id = auth.uid());

create policy "Cooks browse plans" on meal_plans
  for select to authenticated using (true);

-- Added in a later migration.
create table shopping_items (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users,
  item text not null
);

create policy "Cooks manage their list" on shopping_items
  for all to authenticated using (user_id = auth.uid());
