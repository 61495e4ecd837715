import RandExp from "randexp";
import { baseOid } from "../../schema/catalog/lookup";
import type { Catalog, Column, Oid } from "../../schema/catalog/types";
import { elementType, enumLabels, familyOf, recordFieldTypes, TYPE } from "../encode/types";

const VICTIM_ID = "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb";
const OTHER_USER_IDS = ["cccccccc-cccc-4ccc-8ccc-cccccccccccc", "dddddddd-dddd-4ddd-8ddd-dddddddddddd"];
/** Far above what a sequence gives the rows that an attack inserts, and still a smallint. */
const FIRST_KEY = 9000;
const MAX_REPEAT = 5000;

export function userId(position: number): string | undefined {
  return [VICTIM_ID, ...OTHER_USER_IDS][position];
}

const BY_TYPE_NAME: Readonly<Record<string, (n: number) => string>> = {
  bytea: (n) => `\\x${n.toString(16).padStart(4, "0")}`,
  box: (n) => `(${n},${n}),(0,0)`,
  circle: (n) => `<(0,0),${n}>`,
  line: (n) => `{1,1,${n}}`,
  lseg: (n) => `[(0,0),(${n},${n})]`,
  ltree: (n) => `top.middle.item${n}`,
  cidr: (n) => `192.0.2.${n}/32`,
  inet: (n) => `192.0.2.${n}`,
  interval: (n) => `${n + 1} days`,
  macaddr: (n) => `02:00:00:00:00:${n.toString(16).padStart(2, "0")}`,
  point: (n) => `(${n},${n})`,
  timetz: (n) => `12:${String(n % 60).padStart(2, "0")}:00+00`,
  hstore: (n) => `"key"=>"${n}"`,
  int4range: (n) => `[${2 * n},${2 * n + 1})`,
  int8range: (n) => `[${2 * n},${2 * n + 1})`,
  numrange: (n) => `[${2 * n},${2 * n + 1})`,
  daterange: (n) => `[${2000 + n}-01-01,${2000 + n}-01-15)`,
  tsrange: (n) => `[${2000 + n}-01-01,${2000 + n}-01-02)`,
  tstzrange: (n) => `[${2000 + n}-01-01,${2000 + n}-01-02)`,
};

/** Plausible values of a type, the most readable first. `n` is the number of values of its sort already chosen. */
export function samplesOf(catalog: Catalog, type: Oid, name: string, column: Column | undefined, n: number): string[] {
  const base = baseOid(catalog, type);
  const upTo = (count: number, make: (index: number) => string): string[] =>
    Array.from({ length: count }, (_, index) => make(n + index));
  switch (familyOf(catalog, type)) {
    case "bool":
      return ["false", "true"];
    case "enum":
      return [...enumLabels(catalog, type)];
    case "uuid":
      return ["00000000", "ffffffff"].flatMap((start) =>
        upTo(2, (index) => `${start}-0000-4000-8000-${String(index).padStart(12, "0")}`),
      );
    case "number":
      return [
        ...upTo(2, (index) => String(/(^|_)id$|Id$/.test(name) ? FIRST_KEY + index : 40 + index)),
        "1",
        "2",
        "3",
        "0",
        "-1",
        ...(base === TYPE.numeric ? ["0.5", "0.1"] : []),
      ];
    case "time":
      return upTo(2, (index) => timeSample(base, index));
    case "text":
      return textSamples(name, n);
    case "json":
      return [`{"sample": ${n}}`, "{}", "[]", `[${n}]`, `"sample ${n}"`, String(n), "true"];
    case "array": {
      const items = samplesOf(catalog, elementType(catalog, type), name, undefined, n).slice(0, 3);
      return ["{}", ...items.map((item) => `{${JSON.stringify(item)}}`)];
    }
    case "record": {
      const fields = recordFieldTypes(catalog, type) ?? [];
      const filled = fields.map((field) => JSON.stringify(samplesOf(catalog, field, name, undefined, n)[0] ?? ""));
      return [`(${",".repeat(Math.max(0, fields.length - 1))})`, `(${filled.join(",")})`];
    }
    default: {
      const info = catalog.types.get(base);
      const known = BY_TYPE_NAME[info?.name ?? ""];
      if (base === TYPE.float4 || base === TYPE.float8)
        return [
          ...upTo(2, (index) => `0.${index}`),
          "0",
          "1",
          "-1",
          ...upTo(2, (index) => String(40 + index)),
          "1e9",
          "-1e9",
        ];
      if (info?.name === "bit") return ["0", "1"].map((bit) => bit.repeat(Math.max(column?.typmod ?? 1, 1)));
      if (info?.extension === "vector") {
        // An argument has no size of its own, and must have that of the column which it meets.
        const stored =
          column ?? [...catalog.relations.values()].flatMap(({ columns }) => columns).find((one) => one.type === type);
        return upTo(2, (index) => `[${Array(stored && stored.typmod > 0 ? stored.typmod : 3).fill(index)}]`);
      }
      return [...(known ? upTo(2, known) : []), String(n), `a${n}`, "1", "0", "empty", "{}", `(${n},${n})`, ""];
    }
  }
}

function timeSample(type: Oid, n: number): string {
  const moment = new Date(Date.UTC(2026, 0, n, 12, type === TYPE.time ? n : 0)).toISOString();
  if (type === TYPE.date) return moment.slice(0, 10);
  return type === TYPE.time
    ? moment.slice(11, 19)
    : `${moment.slice(0, 10)} 12:00:00${type === TYPE.timestamptz ? "+00" : ""}`;
}

/** Times whose day, day of the week or hour is this small number. */
export function timesWithPart(type: Oid, part: number): string[] {
  if (!Number.isInteger(part) || part < 0 || part > 31) return [];
  const sunday = 4;
  const atHour = timeSample(type, sunday + 1).replace(/12:\d\d:00/, `${String(part % 24).padStart(2, "0")}:00:00`);
  return [timeSample(type, part), timeSample(type, sunday + part), atHour];
}

function textSamples(name: string, n: number): string[] {
  const word =
    name
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, " ")
      .replace(/^(p|in|v) /, "")
      .trim() || "text";
  const [email, url] = [`user${n}@example.com`, `https://example.com/${n}`];
  const letter = String.fromCharCode(97 + (n % 26));
  const first = /\be ?mail\b/.test(word)
    ? email
    : /\b(url|link|website)\b/.test(word)
      ? url
      : `${word.replaceAll(" ", "-")}-${n}`;
  return [
    // Code may look up the schema that a value names.
    ...(/\b(schema|namespace)( name)?$/.test(word) ? ["public"] : []),
    first,
    `sample${n}`,
    `${letter}${n}`,
    letter,
    `${letter}${letter}${letter}`.toUpperCase(),
    String(n),
    email,
    url,
    `+1555010${String(n).padStart(4, "0")}`,
    `a much longer sample text, number ${n}`,
    `zzz${n}`,
    "",
  ];
}

/** Candidate texts for a value that is compared with `text`, matched against it, or converted to it. */
export function variationsOf(text: string, n: number): string[] {
  const unescaped = (fill: string): string =>
    text.replace(/\\(.)|%|_/gs, (match, escaped: string | undefined) => escaped ?? (match === "%" ? fill : "a"));
  const plain = [
    text,
    text.toUpperCase(),
    `${text} `,
    `0${text}`,
    `00${text}`,
    ` ${text}`,
    `${text}${n}`,
    `x${n}${text}`,
    text.replace(/^./, (first) => first.toUpperCase()),
  ];
  const patterns = /[%_]/.test(text) ? [unescaped(`x${n}`), unescaped("")] : [];
  const matches = /[\\^$[(*+?|]/.test(text) ? matchesOf(text, n) : [];
  // An unanchored pattern also matches longer texts, which is a common bug.
  const longer = text.endsWith("$") ? [] : matches.slice(0, 1).map((match) => `${match}x${n}`);
  return [...patterns, ...longer, ...matches, ...plain, "%"];
}

export function textsOfLength(length: number, n: number): string[] {
  if (!Number.isInteger(length) || length < 1 || length > MAX_REPEAT) return [];
  const ofSize = (size: number, padding: string): string => String(n).padStart(size, padding).slice(-size);
  return [ofSize(length, "a"), ofSize(length + 1, "a"), ofSize(length, "1")];
}

/** These match no character, and JavaScript would read them as letters. */
const POSTGRES_ANCHORS = /[AZmMyY]/;

const POSIX_CLASSES: Readonly<Record<string, string>> = {
  alpha: "a-zA-Z",
  alnum: "a-zA-Z0-9",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  space: " ",
  xdigit: "0-9a-f",
  word: "\\w",
};

/**
 * The alphabets for generated matches, the most readable first. A character class outside the alphabet generates
 * nothing.
 */
const ALPHABETS = [["az"], ["az", "09", "AZ"], [" ~"]];
const MATCHES = 3;
/** How often `*` and `+` may repeat. A check often limits the length too, from above or from below. */
const REPEATS = [6, 1, 40];

/** Texts that a regular expression matches, if JavaScript can parse it. Postgres checks each one later. */
function matchesOf(pattern: string, n: number): string[] {
  try {
    const source = pattern
      .replace(/^\(\?[a-z]+\)/, "")
      .replace(/\\./g, (escaped) => (POSTGRES_ANCHORS.test(escaped) ? "" : escaped))
      .replace(/\[:(\w+):\]/g, (match, name: string) => POSIX_CLASSES[name] ?? match);
    return [...new Set(REPEATS.flatMap((most) => ALPHABETS.flatMap((ranges) => generated(source, ranges, most, n))))];
  } catch {
    return [];
  }
}

function generated(source: string, ranges: readonly string[], most: number, n: number): string[] {
  const generator = new RandExp(source);
  generator.max = most;
  generator.defaultRange.subtract(0, 0xffff);
  for (const range of ranges) generator.defaultRange.add(range.charCodeAt(0), range.charCodeAt(1));
  let state = n * 7919 + 1;
  generator.randInt = (from, to) => {
    state = (state * 48271) % 2147483647;
    return from + (state % (to - from + 1));
  };
  return Array.from({ length: MATCHES }, () => generator.gen()).filter((text) => text.length <= MAX_REPEAT);
}
