import fc from "fast-check";
import { literal, SAMPLE_COLUMNS, TYPE_NAMES, TYPES, type TypeName } from "./samples";

/** Templates by the type that they yield. `<int>` stands for any expression of that type, and `<=>` for an operator. */
type Templates = Partial<Record<TypeName, readonly string[]>>;

export interface Grammar {
  readonly types: readonly TypeName[];
  /** Each group is as likely as any other, however many templates it has. */
  readonly groups: readonly Templates[];
}

const EXACTLY_ORDERED: TypeName[] = ["bool", "int", "numeric", "enum", "instant", "date"];
const EXACTLY_EQUAL: TypeName[] = [...EXACTLY_ORDERED, "text", "varchar", "uuid"];
const SCALARS = TYPE_NAMES.filter((type) => type !== "ints" && type !== "texts");

/** Tests on values of each type. */
function tests(types: readonly TypeName[], templates: readonly string[]): Templates {
  return { bool: types.flatMap((type) => templates.map((template) => template.replaceAll("<T>", `<${type}>`))) };
}

/** Expressions that yield the type of their operands. */
function choices(types: readonly TypeName[], templates: readonly string[]): Templates {
  return Object.fromEntries(types.map((type) => [type, templates.map((text) => text.replaceAll("<T>", `<${type}>`))]));
}

const LOGIC: Templates = {
  bool: [
    ...["<bool> and <bool>", "<bool> or <bool>", "not <bool>", "not (<bool> and <bool>)", "not (<bool> or <bool>)"],
    ...["true", "not true", "false", "not false", "unknown", "not unknown"].map((test) => `<bool> is ${test}`),
  ],
};

const EQUALITIES = [
  "<T> = <T>",
  "<T> <> <T>",
  "<T> is null",
  "<T> is not null",
  "<T> is distinct from <T>",
  "<T> is not distinct from <T>",
  "case <T> when <T> then <bool> else <bool> end",
  "(<T>, <int>) = (<T>, <int>)",
];

const ORDERS = ["<T> <=> <T>", "<T> between <T> and <T>", "<T> not between <T> and <T>"];

const LISTS = [
  "<T> in (<T>, <T>)",
  "<T> not in (<T>, <T>)",
  "<T> = any (array[<T>, <T>])",
  "<T> <> all (array[<T>, <T>])",
  "<T> = all (array[<T>, <T>])",
];

/** NULLIF turns a varchar into a text, and these take no arrays of two types. */
const SAME_TYPED_LISTS = [
  "array[<T>, <T>] @> array[<T>]",
  "array[<T>, <T>] && array[<T>, <T>]",
  "array_position(array[<T>, <T>], <T>) = 2",
];

const SUBQUERIES = [
  "<T> in (values (<T>), (<T>))",
  "<T> not in (select x from (values (<T>), (<T>)) v (x) where <bool>)",
  "<T> = all (select x from unnest(array[<T>, <T>]) x where x is not null)",
  "exists (select from unnest(array[<T>, <T>]) x where x = <T>)",
  "not exists (select from (values (<T>), (<T>)) v (x) where x <> <T>)",
  "exists (select <T> intersect select <T>)",
  "exists (select <T> except select <T>)",
  "<T> in (select <T> union select <T> where <bool>)",
  "exists (select from (values (<T>)) a (x) left join (values (<T>), (<T>)) b (y) on x = y where y is null)",
  "(select count(*) > 0 from (values (<T>), (<T>)) v (x) where x = <T>)",
  "exists (select count(*) from (values (<T>)) v (x) where x = <T>)",
];

const BRANCHES = [
  "case when <bool> then <T> else <T> end",
  "case when <bool> then <T> when <bool> then <T> end",
  "coalesce(<T>, <T>)",
  "coalesce(<T>, <T>, <T>)",
  "nullif(<T>, <T>)",
  "(select <T> where <bool>)",
];

const EXTREMES = ["least(<T>, <T>)", "greatest(<T>, <T>)", "greatest(<T>, <T>, <T>)"];

const EXACT_CASTS: Templates = {
  numeric: ["<int>::numeric"],
  text: ["<enum>::text", "<bool>::text", "<varchar>::text"],
  bool: ["<int> <=> <numeric>", "<int> <=> <int>::bigint", "<varchar> = <text>"],
};

const CASTS: Templates = {
  bool: ["<text>::boolean", "<json>::boolean", "<int>::boolean", "<text>::name = <text>"],
  int: ["<text>::integer", "<numeric>::integer", "<bool>::integer", "<int>::text::integer", "<json>::integer"],
  numeric: ["<text>::numeric", "<numeric>::numeric(4, 0)", "<wide>"],
  wide: ["<numeric>", "<float>::numeric"],
  float: ["<wide>::float8", "<int>::float8"],
  text: [...SCALARS.map((type) => `<${type}>::text`), "<text>::integer::text", "<text>::uuid::text", "<ints>::text"],
  varchar: ["<text>::varchar(3)", "<text>::varchar(1)", "<uuid>::varchar(3)", "<char>::varchar"],
  char: ["<text>::char(3)", "<text>::bpchar"],
  citext: ["<text>::citext", "<char>::citext"],
  uuid: ["<text>::uuid", "<uuid>::text::uuid"],
  enum: ["<text>::mood", "<enum>::text::mood"],
  instant: ["<date>::timestamptz"],
  date: ["<instant>::date"],
  json: ["<text>::jsonb", "<json>::text::jsonb", "<json>::json::jsonb"],
  texts: ["<ints>::text[]"],
};

const ARITHMETIC: Templates = {
  int: ["<int> + <int>", "<int> - <int>", "<int> + 1", "<int> - 1", "<int> * <int>", "-<int>", "length(<text>)"],
  numeric: ["<numeric> + <numeric>", "<numeric> * <int>", "<numeric> / <numeric>", "round(<numeric>)"],
  instant: ["<instant> + <interval>", "<instant> - <interval>", "<instant> + interval '1 day'"],
  date: ["<date> + 1", "<date> - 1"],
  bool: [
    "<date> <=> <instant>",
    "now() - <interval> <=> now() - <interval>",
    "<instant> <=> now()",
    "<wide> <=> <int>",
  ],
};

const TEXT: Templates = {
  bool: [
    ...["<text> like <text>", "<text> not like <text>", "<text> ilike <text>", "<citext> like <citext>"],
    ...["<text> like 'a/%'", "<text> like '%'", "<text> like 'a_'", "<char> like 'a'", "<text> not like 'a/b/%'"],
    ...["<text> like <text> || '/%'", "<text> like <uuid> || '/%'", "<text> like <int>::text || '/%'"],
    ...["<citext> = <text>", "<char> = <text>", "<char> = <varchar>", "starts_with(<text>, <text>)"],
    '<text> <=> <text> collate "C"',
  ],
  text: [
    ...[
      "<text> || <text>",
      "<text> || <int>",
      "<enum> || <text>",
      "concat(<text>, <numeric>)",
      "concat(<text>, <bool>)",
    ],
    ...["lower(<text>)", "upper(<text>)", "lower(<citext>)", "rtrim(<text>)", "storage.filename(<text>)"],
    ...["1", "2", "3", "-1"].map((position) => `split_part(<text>, '/', ${position})`),
    ...["split_part(<text>, <text>, 1)", "split_part(<text>, '', 2)", "(string_to_array(<text>, '/'))[<int>]"],
    ...["0", "1", "2"].map((position) => `(storage.foldername(<text>))[${position}]`),
    ...["1", "2"].map((position) => `(string_to_array(<text>, '/'))[${position}]`),
  ],
  texts: ["storage.foldername(<text>)", "string_to_array(<text>, '/')"],
};

const ARRAYS: Templates = {
  bool: [
    ...[
      "<int> <=> any (<ints>::int[])",
      "<int> <=> all (<ints>::int[])",
      "<text> = any (<texts>::text[])",
      "<text> <> all (<texts>::text[])",
    ],
    ...[
      "<int> = any (<texts>::int[])",
      "<uuid> <> all (<texts>::uuid[])",
      "<text> = any (string_to_array(<text>, '/'))",
    ],
    ...["<ints> @> <ints>", "<ints> <@ <ints>", "<texts> && <texts>", "<text> like any (<texts>::text[])"],
    ...["<int> not in (select unnest(<ints>))", "exists (select from unnest(<texts>) x where x = <text>)"],
  ],
  int: ["<ints>[1]", "<ints>[<int>]", "cardinality(<ints>)", "array_length(<texts>, 1)", "array_length(<ints>, 2)"],
  text: ["<texts>[1]", "<texts>[2]", "array_to_string(<texts>, '/')"],
  ints: [
    ...["array[<int>, <int>]", "array[<ints>, <ints>]", "<ints> || <int>", "<ints> || <ints>", "<ints>[1:1]"],
    ...["array(select x from unnest(<ints>) x where x <=> <int>)", "(select array_agg(x) from unnest(<ints>) x)"],
  ],
  texts: ["array[<text>]", "array[<text>, <text>]", "array_remove(<texts>, <text>)"],
};

const JSONB: Templates = {
  bool: [
    ...["<json> ? <text>", "<json> ? 'a'", "<json> ?| <texts>", "<json> ?& <texts>", "<json> @> <json>"],
    ...['"a"', '["a"]', '{"a": "a"}', '{"a": ["a"]}', '{"a": {"b": "a"}}', '{"a": true}'].map(
      (j) => `<json> @> '${j}'`,
    ),
    "<text> in (select jsonb_array_elements_text(<json>))",
    "<text> in (select value from jsonb_each_text(<json>))",
    ...[
      "<json>::boolean",
      "(<json> -> 'a')::boolean",
      "<json>::json ->> 'a' = <text>",
      "(<json>::json)::jsonb = <json>",
    ],
    ...["<json> ?& array[<text>, <text>]", "num_nonnulls(<json>, <text>, <int>) = 1", "num_nulls(<json>, <bool>) = 1"],
    "jsonb_build_object('a', <text>, 'b', <int>, <text>, <uuid>) ->> 'a' = <text>",
    ...["<text>", "<int>", "<enum>", "<uuid>", "<char>", "<bool>"].map(
      (value) => `jsonb_build_object('a', 'first', 'a', ${value}) ->> 'a' = <text>`,
    ),
    "<text> in (select a from jsonb_to_recordset(<json>) as given (a text))",
    "<int> in (select generate_series(<int> % 3, 1))",
  ],
  text: [
    ...["<json> ->> 'a'", "<json> ->> <text>", "<json> ->> 0", "<json> -> 'a' ->> 'b'", "<json>::json ->> 'a'"],
    ...["<json> #>> '{}'", "<json> #>> '{a,b}'", "<json> #>> '{a,0}'", "<json> #>> <texts>", "jsonb_typeof(<json>)"],
  ],
  json: [
    ...["<json> -> 'a'", "<json> -> <text>", "<json> -> <int>", "<json> #> '{a}'", "<json>['a']", "<json>['0']"],
    ...["to_jsonb(<text>)", "to_jsonb(<uuid>)", "to_jsonb(<numeric>)", "<json> || <json>", "<json> - 'a'"],
    "jsonb_build_object('a', <text>)",
  ],
};

const AGGREGATES: Templates = {
  bool: [
    ...["bool_or", "bool_and"].map((name) => `(select ${name}(x) from (values (<bool>), (<bool>)) v (x) where <bool>)`),
    "(select count(x) <=> <int> from (values (<int>), (<int>), (<int>)) v (x))",
    "(select count(distinct x) <=> 1 from (values (<citext>), (<citext>)) v (x))",
    "exists (select from (values (<numeric>), (<numeric>)) v (x) group by x having count(*) <=> 1)",
    "<int> in (select x from (values (<int>), (<int>)) v (x) offset 1)",
  ],
  ...choices(
    ["int", "text", "enum", "wide"],
    [
      ...["max", "min"].map((name) => `(select ${name}(x) from (values (<T>), (<T>)) v (x) where <bool>)`),
      ...["", "order by x", "order by x desc", "order by x nulls first"].map(
        (order) => `(select x from (values (<T>), (<T>)) v (x) ${order} limit 1)`,
      ),
    ],
  ),
};

function common(equal: readonly TypeName[], ordered: readonly TypeName[]): Templates[] {
  const scalars = equal.filter((type) => SCALARS.includes(type as (typeof SCALARS)[number]));
  return [
    LOGIC,
    tests(equal, EQUALITIES),
    tests(ordered, ORDERS),
    tests(scalars, LISTS),
    tests(
      scalars.filter((type) => type !== "varchar"),
      SAME_TYPED_LISTS,
    ),
    tests(scalars, SUBQUERIES),
    choices(equal, BRANCHES),
    choices(ordered, EXTREMES),
    EXACT_CASTS,
  ];
}

/** Where the encoding should leave one answer only. */
export const EXACT: Grammar = { types: EXACTLY_EQUAL, groups: common(EXACTLY_EQUAL, EXACTLY_ORDERED) };

export const EVERYTHING: Grammar = {
  types: TYPE_NAMES,
  groups: [...common(TYPE_NAMES, TYPE_NAMES), CASTS, ARITHMETIC, TEXT, ARRAYS, JSONB, AGGREGATES],
};

/** A value as text, or NULL a good part of the time. */
export function valueOfType(type: TypeName): fc.Arbitrary<string | null> {
  return fc.option(fc.constantFrom<string>(...TYPES[type].values), { freq: 5 });
}

export function templatesOf({ groups }: Grammar): { type: TypeName; template: string }[] {
  return groups.flatMap((group) =>
    TYPE_NAMES.flatMap((type) => (group[type] ?? []).map((template) => ({ type, template }))),
  );
}

/** A template with expressions of at most this depth in its holes. */
export function filledTemplate(grammar: Grammar, template: string, depth: number): fc.Arbitrary<string> {
  const parts = template.split(/(<[a-z]+>|<=>)/).map((part, index) => {
    if (index % 2 === 0) return fc.constant(part);
    if (part === "<=>") return fc.constantFrom("=", "<>", "<", "<=", ">", ">=");
    return expression(grammar, part.slice(1, -1) as TypeName, depth).map((sql) => `(${sql})`);
  });
  return fc.tuple(...parts).map((texts) => texts.join(""));
}

export function expression(grammar: Grammar, type: TypeName, depth: number): fc.Arbitrary<string> {
  const column = fc.constantFrom(...SAMPLE_COLUMNS.filter((other) => other.type === type).map(({ name }) => name));
  const constant = valueOfType(type).map((value) => literal(type, value));
  const leaf = fc.oneof({ arbitrary: column, weight: 2 }, constant);
  const groups = grammar.groups.flatMap((group) => (group[type] ? [fc.constantFrom(...group[type])] : []));
  if (depth === 0 || groups.length === 0) return leaf;
  const compound = fc.oneof(...groups).chain((template) => filledTemplate(grammar, template, depth - 1));
  return fc.oneof({ withCrossShrink: true }, leaf, compound);
}
