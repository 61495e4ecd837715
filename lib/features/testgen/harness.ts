/** The SQL that runs and judges a test. PGlite, a live database and pgTAP all use it, so they can't disagree. */
import { STACK_DEPTH } from "../../schema/database/stack";

/**
 * Seeds the rows with triggers and foreign keys off, if the owner may turn them off. They don't apply to existing rows.
 */
const SEED = `begin
      set local session_replication_role = replica;
    exception when insufficient_privilege then null;
    end;
    foreach step in array seed loop execute step; end loop;
    if current_setting('session_replication_role') = 'replica' then set local session_replication_role = origin; end if;
    perform set_config(key, value, true) from jsonb_each_text(settings);`;

/** While this setting is on, a stack overflow is raised and not judged, so that the sandbox can try with more stack. */
export const RAISES_OVERFLOW = "hedgerow.raises_overflow";
const RAISE_OVERFLOW = `if sqlstate = '${STACK_DEPTH}' and current_setting('${RAISES_OVERFLOW}', true) = 'on' then raise; end if;`;

export const STATUS_FUNCTION = `-- The status that PostgREST gives for an error.
create function pg_temp.hedgerow_status(code text, caller text) returns int language sql as $hedgerow$
  select case
    when code = '42501' then case when caller = 'anon' then 401 else 403 end
    when code in ('23503', '23505') then 409
    when code in ('42P01', '42883') then 404
    when code = '25006' then 405
    when code = 'P0001' then 400
    when code ~ '^PT[1-5][0-9][0-9]$' then substr(code, 3)::int
    when code ~ '^(0L|0P|28)' then 403
    when code ~ '^(21000|42P17|53400|09|25|2D|38|39|3B|40|54|55|57|58|F0|HV|P0|XX)' then 500
    when code ~ '^(08|53)' then 503
    else 400
  end
$hedgerow$;`;

export const TEST_FUNCTION = `-- Seeds the rows, sends the request as the caller, judges the outcome, and undoes it all.
create function pg_temp.hedgerow_test(
  seed text[], caller text, settings jsonb, request text, on_success text, statuses int[],
  earlier text[] default '{}', read_only bool default false, as_server bool default false,
  has_body bool default false, unless_one int default null, expected jsonb[] default null,
  stored text[] default '{}', absent text[] default '{}', hidden text[] default '{}'
) returns jsonb language plpgsql set search_path = public, extensions set row_security = on as $hedgerow$
declare
  step text;
  status int;
  body jsonb := '[]';
  code text;
  message text;
  problem text;
  matches bigint;
  tolerated bigint[] := '{}';
begin
  begin
    ${SEED}
    foreach step in array earlier loop
      begin
        execute format('set local role %I', caller);
        execute step;
        reset role;
      exception when others then null;
      end;
    end loop;
    -- A live database may hold rows like the one that an insert must not add.
    foreach step in array absent loop
      execute format('select count(*) from (%s) alike', step) into matches;
      tolerated := tolerated || case when request like 'insert %' then matches else 0 end;
    end loop;
    execute 'select ' || on_success into status;
    if not as_server then execute format('set local role %I', caller); end if;
    begin
      if read_only then set local transaction_read_only = on; end if;
      if has_body then
        execute format('with hedgerow_row as (%s) select coalesce(jsonb_agg(hedgerow_row), ''[]'') from hedgerow_row', request) into body;
      elsif request <> '' then
        execute request;
      end if;
      set constraints all immediate;
      if unless_one is not null and jsonb_array_length(body) <> 1 then
        raise exception 'there is not exactly one row' using errcode = 'PT' || unless_one;
      end if;
    exception when others then
      ${RAISE_OVERFLOW}
      code := sqlstate;
      message := sqlerrm;
      body := '[]';
    end;
    reset role;
    if code is not null then status := pg_temp.hedgerow_status(code, caller); end if;

    if status <> all (statuses) then
      problem := format('The status is %s, and not %s', status, statuses[1]) || coalesce(': ' || message, '.');
    elsif cardinality(expected) <> jsonb_array_length(body) then
      problem := format('Rows in the response: %s, and not %s.', jsonb_array_length(body), cardinality(expected));
    elsif exists (
      select from unnest(expected) wanted group by wanted having count(*) > (
        select count(*) from jsonb_array_elements(body) given
        where not exists (select from jsonb_each(wanted) field where given -> field.key is distinct from field.value))
    ) then
      problem := 'The response has other rows than the expected ones.';
    end if;
    foreach step in array hidden loop
      if strpos(body::text, btrim(to_jsonb(step)::text, '"')) > 0 then
        problem := coalesce(problem, format('The response gives away %L.', step));
      end if;
    end loop;
    for place in 1 .. cardinality(absent) loop
      execute format('select count(*) from (%s) alike', absent[place]) into matches;
      if matches > tolerated[place] then
        problem := coalesce(problem, 'Afterwards there is a row that must not be: ' || absent[place]);
      end if;
    end loop;
    foreach step in array stored loop
      execute format('select count(*) from (%s limit 1) alike', step) into matches;
      if matches = 0 then problem := coalesce(problem, 'Afterwards a row is missing or changed: ' || step); end if;
    end loop;
    raise sqlstate 'HR000';
  exception
    when sqlstate 'HR000' then null;
    when others then
      ${RAISE_OVERFLOW}
      return jsonb_build_object('problem', 'The test could not be set up: ' || sqlerrm);
  end;
  return jsonb_build_object('status', status, 'rows', body, 'code', code, 'error', message, 'problem', coalesce(problem, ''));
end $hedgerow$;`;

/**
 * Returns the positions of the conditions that are TRUE, for the caller, of the rows that the owner's query `aimed`
 * returns.
 */
const PROBE_FUNCTION = `create function pg_temp.hedgerow_probe(seed text[], caller text, settings jsonb, aimed text, conditions text[])
returns int[] language plpgsql set search_path = public, extensions set row_security = on as $hedgerow$
declare
  step text;
  found_rows text;
  holds bool;
  covered int[] := '{}';
begin
  begin
    ${SEED}
    execute aimed into found_rows;
    execute format('set local role %I', caller);
    for place in 1 .. cardinality(conditions) loop
      begin
        execute conditions[place] into holds using found_rows;
        if holds then covered := covered || (place - 1); end if;
      exception when others then null;
      end;
    end loop;
    raise sqlstate 'HR000';
  exception when others then null;
  end;
  return covered;
end $hedgerow$;`;

/**
 * A script's last statement raises an error unless its attack works. A fix may also drop the view or function that it
 * goes through, or add a check that its rows break. Any other error means that the script no longer fits the schema.
 */
export const ATTACK_FUNCTION = `-- Runs the script of an attack that no single request can make, and undoes it.
create function pg_temp.hedgerow_attack(script text) returns jsonb language plpgsql
set client_min_messages = warning as $hedgerow$
declare
  context text;
begin
  execute script;
  raise sqlstate 'HR001';
exception
  when sqlstate 'HR001' then return jsonb_build_object('problem', 'The attack works.');
  when others then
    get stacked diagnostics context = pg_exception_context;
    return jsonb_build_object('problem', case
      when sqlstate = '23514' or context ~ 'function inline_code_block' and sqlstate not in ('42601', '42703') then ''
      else 'The test could not be set up: ' || sqlerrm end);
end $hedgerow$;`;

export const HARNESS = [STATUS_FUNCTION, TEST_FUNCTION, PROBE_FUNCTION, ATTACK_FUNCTION].join("\n");

/** What `hedgerow_test` answers. Only `problem` is there if the request was never sent. */
export interface Observation {
  readonly status?: number;
  readonly rows?: readonly Readonly<Record<string, unknown>>[];
  readonly code?: string | null;
  readonly error?: string | null;
  /** Empty if the test met its expectation. */
  readonly problem: string;
}
