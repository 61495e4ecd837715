import type { Template } from "./model";

/** Conditions that are easy to mistake for each other. Those of one group are TRUE for the same rows. */
export type ConditionFamily = readonly (readonly Template[])[];

export const TEAM_CLAIM = "(auth.jwt() -> 'app_metadata' ->> 'team')";
const LEVEL_CLAIM = "(auth.jwt() -> 'app_metadata' ->> 'level')";

export const IS_CALLER: ConditionFamily = [
  [
    "$.user_id = auth.uid()",
    "(select auth.uid()) = $.user_id",
    "$.user_id::text = auth.jwt() ->> 'sub'",
    "$.user_id::text = auth.uid()::text",
    "$.user_id in (auth.uid(), null)",
    "not ($.user_id <> auth.uid())",
    "$.user_id = any (array[auth.uid()])",
    "auth.uid() is not null and $.user_id is not distinct from auth.uid()",
    "$.user_id is not null and auth.uid() is not null and nullif($.user_id, auth.uid()) is null",
  ],
  ["$.user_id is not distinct from auth.uid()", "array[$.user_id] = array[auth.uid()]"],
  ["coalesce($.user_id, auth.uid()) = auth.uid()"],
  ["coalesce(auth.uid(), $.user_id) = $.user_id"],
  ["nullif($.user_id, auth.uid()) is null", "$.user_id is null or $.user_id = auth.uid()"],
  ["case when $.user_id <> auth.uid() then false else true end"],
  ["concat($.user_id) = concat(auth.uid())"],
  ["$.user_id::text like concat(auth.uid(), '%')"],
];

export const IS_SIGNED_IN: ConditionFamily = [
  ["auth.role() = 'authenticated'", "auth.uid() is not null", "auth.jwt() ->> 'role' <> 'anon'", "auth.jwt() ? 'sub'"],
  ["auth.jwt() is not null"],
  ["auth.role() in ('anon', 'authenticated')"],
];

export const IN_CLAIMED_TEAM: ConditionFamily = [
  [`$.team = nullif(${TEAM_CLAIM}, '')::integer`, `$.team = ${TEAM_CLAIM}::integer`],
  [`$.team::text = ${TEAM_CLAIM}`, "$.team::text = auth.jwt() #>> '{app_metadata,team}'"],
  ["to_jsonb($.team) = auth.jwt() -> 'app_metadata' -> 'team'"],
  [`$.team::text is not distinct from ${TEAM_CLAIM}`],
  [`$.team = coalesce(${TEAM_CLAIM}::integer, 1)`],
  ["$.team::text = auth.jwt() -> 'user_metadata' ->> 'team'"],
];

const FLAG: ConditionFamily = [
  ["$.flag", "$.flag = true", "$.flag is true", "coalesce($.flag, false)", "$.flag > false", "$.flag::integer = 1"],
  ["$.flag is not false", "coalesce($.flag, true)", "$.flag is distinct from false"],
  ["not $.flag", "$.flag is false", "$.flag <> true"],
  ["$.flag is not true", "case when $.flag then false else true end"],
  ["$.flag or not $.flag", "$.flag is not unknown"],
];

export const LEVEL: ConditionFamily = [
  ["$.level >= 'mid'", "$.level > 'low'", "$.level in ('mid', 'high')", "$.level <> 'low'", "$.level::text <> 'low'"],
  ["$.level = 'high'", "$.level > 'mid'", "$.level not in ('low', 'mid')", "$.level::text like 'h%'"],
  ["$.level is distinct from 'low'", "coalesce($.level, 'mid') >= 'mid'", "least($.level, 'mid') = 'mid'"],
  ["$.level::text >= 'low'", "$.level between 'low' and 'mid'", "$.level < 'high'"],
  ["case $.level when 'low' then false when 'mid' then false else true end"],
  ["greatest($.level, 'mid') = 'mid'"],
];

const TAG: ConditionFamily = [
  ["$.tag = 'a'", "$.tag in ('a')", "$.tag like 'a'", "$.tag || 'x' = 'ax'", "'a' = any (array[$.tag, null])"],
  ["lower($.tag) = 'a'", "$.tag ilike 'a'", "$.tag in ('a', 'A')"],
  ["$.tag like 'a%'", "starts_with($.tag, 'a')", "left($.tag, 1) = 'a'", "$.tag::varchar(1) = 'a'", "$.tag ~ '^a'"],
  ["'a' like $.tag"],
  ["$.tag <> 'b'", "$.tag not in ('b')", "$.tag <> all (array['b'])"],
  ["$.tag is distinct from 'b'", "coalesce($.tag, '') <> 'b'", "concat($.tag) <> 'b'"],
  ["$.tag <> ''", "length($.tag) > 0", "nullif($.tag, '') is not null"],
  ["$.tag is not null", "$.tag like '%'"],
  ["split_part($.tag, '/', 1) = 'a'", "(string_to_array($.tag, '/'))[1] = 'a'"],
];

const TEAM: ConditionFamily = [
  ["$.team = 1", "$.team between 1 and 1", "$.team > 0 and $.team < 2", "$.team::text = '1'", "$.team + 1 = 2"],
  ["$.team < 2", "$.team <= 1", "not ($.team >= 2)"],
  ["$.team <> 2", "$.team not in (2)", "nullif($.team, 2) is not null"],
  ["coalesce($.team, 1) = 1", "$.team is null or $.team = 1"],
  ["least($.team, 2) = 2", "$.team is null or $.team >= 2"],
  ["$.team >= 2", "$.team > 1"],
  ["$.team % 2 = 1"],
  ["($.team, $.flag) = (1, true)"],
  ["($.team, $.flag) is not null"],
  ["not (($.team, $.flag) is null)"],
];

const READERS: ConditionFamily = [
  [
    "auth.uid() = any ($.readers)",
    "$.readers @> array[auth.uid()]",
    "$.readers && array[auth.uid()]",
    "auth.uid() in (select unnest($.readers))",
    "exists (select from unnest($.readers) as reader where reader = auth.uid())",
  ],
  ["array_position($.readers, auth.uid()) is not null"],
  ["auth.uid() = all ($.readers)", "$.readers <@ array[auth.uid()]"],
  ["$.readers[1] = auth.uid()"],
  ["auth.uid() <> all ($.readers)", "not (auth.uid() = any ($.readers))"],
  ["not ($.readers @> array[auth.uid()])"],
  ["cardinality($.readers) = 0", "$.readers = '{}'"],
  ["array_length($.readers, 1) is null"],
  ["auth.uid() = any (array_append($.readers, $.user_id))", "auth.uid() = any ($.readers || $.user_id)"],
];

const LEVEL_CLAIMED: ConditionFamily = [
  [`${LEVEL_CLAIM} = 'high'`, "auth.jwt() #>> '{app_metadata,level}' = 'high'", `${LEVEL_CLAIM}::level > 'mid'`],
  [`auth.jwt() -> 'app_metadata' @> '{"level": "high"}'`, `auth.jwt() -> 'app_metadata' -> 'level' = '"high"'`],
  ["auth.jwt() -> 'app_metadata' -> 'level' ? 'high'"],
  [`${LEVEL_CLAIM} is not null`],
  ["auth.jwt() -> 'app_metadata' -> 'level' is not null", "auth.jwt() -> 'app_metadata' ? 'level'"],
  [`${LEVEL_CLAIM} is distinct from 'low'`],
  [`${LEVEL_CLAIM}::level >= $.level`],
  ["auth.jwt() -> 'user_metadata' ->> 'level' = 'high'"],
];

const TAG_CLAIMED: ConditionFamily = [
  [`$.tag = ${TEAM_CLAIM}`],
  [`$.tag::integer = ${TEAM_CLAIM}::integer`],
  ["$.tag = $.team::text"],
  ["$.tag::integer = $.team"],
  [`coalesce($.tag, '') = coalesce(${TEAM_CLAIM}, '')`],
];

export const ROW_FAMILIES: readonly ConditionFamily[] = [FLAG, FLAG, LEVEL, LEVEL, TAG, TEAM];
export const CALLER_FAMILIES: readonly ConditionFamily[] = [
  IS_CALLER,
  IS_CALLER,
  READERS,
  READERS,
  IN_CLAIMED_TEAM,
  LEVEL_CLAIMED,
  TAG_CLAIMED,
];
