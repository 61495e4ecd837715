import { quoteLiteral } from "../../lib/core/sql/quote";

const UUID = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa";
const OTHER_UUID = "00000000-0000-4000-8000-000000000001";

/** Few values of each type, so that they often meet, and awkward ones: those that are equal but print differently. */
export const TYPES = {
  bool: { sql: "boolean", values: ["true", "false"] },
  int: { sql: "integer", values: ["-1", "0", "1", "2", "10", "2147483647"] },
  numeric: { sql: "numeric", values: ["-1.5", "0", "0.0", "1", "1.0", "1.00", "1.5", "10", "100"] },
  /** Numbers that a double can't tell apart, and those that aren't numbers. */
  wide: {
    sql: "numeric",
    values: ["1", "1.00000000000000000001", "9007199254740992", "9007199254740993", "NaN", "Infinity", "-Infinity"],
  },
  float: { sql: "float8", values: ["0", "-0", "1", "1.5", "NaN", "Infinity"] },
  text: {
    sql: "text",
    values: [
      ...["", "a", "A", "a ", "b", "abcd", "1", "01", " 1", "1.0", "true", "ok", "null"],
      ...["a/b", "a/b/c", "a/", "/a", "1/a", "%", "_", "a%", "a/%", "a/b/%"],
      ...[UUID, UUID.toUpperCase(), `${UUID}/a`],
    ],
  },
  varchar: { sql: "varchar(3)", values: ["", "a", "A", "a ", "abc", "1"] },
  char: { sql: "char(3)", values: ["", "a", "A", "abc"] },
  citext: { sql: "citext", values: ["a", "A", "b", "a ", "OK", "i", "I"] },
  uuid: { sql: "uuid", values: [UUID, OTHER_UUID] },
  /** Not declared in alphabetical order. */
  enum: { sql: "mood", values: ["sad", "ok", "happy"] },
  instant: {
    sql: "timestamptz",
    values: [
      "-infinity",
      "2020-01-01 00:00+00",
      "2020-01-01 01:00+01",
      "2020-01-02 00:00+00",
      "2031-05-05",
      "infinity",
    ],
  },
  date: { sql: "date", values: ["2020-01-01", "2020-01-02", "2020-02-01", "infinity"] },
  interval: { sql: "interval", values: ["0", "1 day", "24 hours", "1 month", "30 days", "-1 day"] },
  ints: { sql: "integer[]", values: ["{}", "{1}", "{1,2}", "{2,1}", "{NULL}", "{1,NULL}", "[0:1]={1,2}", "{{1},{2}}"] },
  texts: { sql: "text[]", values: ["{}", "{a}", "{a,b}", "{A}", "{a,NULL}", '{""}', "{0}", "[2:3]={a,b}"] },
  json: {
    sql: "jsonb",
    values: [
      ...[
        "null",
        "true",
        "1",
        "1.0",
        '"1"',
        '"a"',
        '"true"',
        '"null"',
        "[]",
        '["a"]',
        '["a", "b", 1]',
        '[["a"]]',
        "{}",
      ],
      ...['{"a": null}', '{"a": 1}', '{"a": "1"}', '{"a": "a"}', '{"a": true}', '{"a": ["a"]}', '[{"a": "a"}]'],
      '{"a": {"b": "a"}, "b": "a"}',
    ],
  },
} as const;

export type TypeName = keyof typeof TYPES;
export const TYPE_NAMES = Object.keys(TYPES) as TypeName[];

export const SAMPLE_COLUMNS = TYPE_NAMES.flatMap((type) =>
  [1, 2].map((number) => ({ name: `${type}_${number}`, type })),
);

export const SCHEMA = `
  create extension citext;
  create type mood as enum ('sad', 'ok', 'happy');
  create table samples (${SAMPLE_COLUMNS.map(({ name, type }) => `${name} ${TYPES[type].sql}`).join(", ")});`;

export function literal(type: TypeName, value: string | null): string {
  return `${value === null ? "null" : quoteLiteral(value)}::${TYPES[type].sql}`;
}
