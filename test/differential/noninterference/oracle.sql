-- Runs the same steps on two databases that differ in one secret, and compares all that the attacker receives.
-- It knows nothing of rules, routes or taint.
create schema oracle;
create type oracle.move as (actor text, sql text, "byPlatform" boolean);

insert into auth.users (id) values (truth.id('alice')), (truth.id('mallory')), (truth.id('eve'));

-- One request with a fresh token. Returns its rows, or the error that the app's code raised.
create function oracle.send(move oracle.move) returns text language plpgsql as $$
declare
  line record;
  lines text[] := '{}';
  detail text;
  hint text;
begin
  perform set_config('request.jwt.claims', jsonb_build_object('role', 'authenticated', 'sub', id,
    'app_metadata', coalesce(raw_app_meta_data, '{}'), 'user_metadata', coalesce(raw_user_meta_data, '{}'))::text, true)
  from auth.users where id = truth.id(move.actor);
  if move."byPlatform" is not true then set local role authenticated; end if;
  set constraints all deferred;
  if move.sql ~ '^select ' then
    for line in execute move.sql loop lines := lines || line::text; end loop;
  elsif move.sql ~ ' returning ' then
    execute move.sql into line;
    lines := array[line::text];
  else
    execute move.sql;
  end if;
  -- Deferred triggers fire here, as they would at the commit.
  set constraints all immediate;
  reset role;
  return array(select unnest(lines) order by 1)::text;
exception
  when raise_exception then
    get stacked diagnostics detail = pg_exception_detail, hint = pg_exception_hint;
    return concat_ws(' ', sqlerrm, detail, hint);
  -- Any other error is a fault of the generator, and ends the run.
  when insufficient_privilege or integrity_constraint_violation or with_check_option_violation then return 'refused';
end $$;

create type oracle.observation as (path integer[], received text, note text);

-- What the attacker receives after each sequence of at most `depth` writes, and what has become of Alice's note.
create function oracle.explore(writes oracle.move[], reads oracle.move[], depth integer, path integer[], answer text)
returns oracle.observation[] language plpgsql as $$
declare
  seen oracle.observation[];
  received text := answer;
  move oracle.move;
begin
  foreach move in array reads loop received := concat(received, ' ', oracle.send(move)); end loop;
  seen := array[(path, received, (select n::text from public.notes n where id = 1))::oracle.observation];
  for step in 1 .. case when depth > 0 then cardinality(writes) else 0 end loop
    begin
      answer := oracle.send(writes[step]);
      if writes[step].actor = 'alice' then answer := null; end if;
      seen := seen || oracle.explore(writes, reads, depth - 1, path || step - 1, answer);
      raise sqlstate 'UNDO0';
    exception when sqlstate 'UNDO0' then null;
    end;
  end loop;
  return seen;
end $$;

create function oracle.observe(secret text, writes oracle.move[], reads oracle.move[], depth integer)
returns oracle.observation[] language plpgsql as $$
declare
  seen oracle.observation[];
begin
  set local session_replication_role = replica;
  execute secret;
  set local session_replication_role = origin;
  seen := oracle.explore(writes, reads, depth, '{}', null);
  raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then return seen;
end $$;

-- The shortest sequence after which the attacker can tell a variant from the original, and the shortest by which
-- they change the note without Alice.
create function oracle.compare(variants text[], writes oracle.move[], reads oracle.move[], depth integer)
returns jsonb language sql as $$
  with original as materialized (select * from unnest(oracle.observe('select', writes, reads, depth)))
  select jsonb_build_object(
    'select', (
      select to_jsonb(path) from unnest(variants) variant, unnest(oracle.observe(variant, writes, reads, depth)) other
      join original using (path) where other.received <> original.received order by cardinality(path), path limit 1),
    'update', (
      select to_jsonb(path) from original
      where note <> (select note from original where path = '{}')
        and not exists (select from unnest(path) step where (writes[step + 1]).actor = 'alice')
      order by cardinality(path), path limit 1))
$$;
