import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { convertByText, isPrintedId } from "./casts";
import type { EncodingContext } from "./context";
import type { Computed } from "./meaning";
import { isInteger, sortOf, TYPE } from "./types";
import { uninterpreted } from "./uninterpreted";
import {
  boolean,
  choose,
  constant,
  elementsOf,
  knownText,
  nullOf,
  nullWhen,
  plainValue,
  type SymbolicSet,
  same,
  taintOf,
  type Value,
} from "./value";

/** Every locale lower-cases these alike. The capital I is left out for Turkish. */
const SAFE_TO_LOWER = /^[ -HJ-~]*$/;

/** Each part up to a position takes a term of its own. */
export const MAX_PARTS = 64;

function idempotent(context: EncodingContext, name: string, text: Value, immutable: boolean): Value {
  const operation = {
    name,
    render: ([sql]: readonly string[]) => `${name}(${sql})`,
    type: TYPE.text,
    nulls: "total",
    immutable,
  } as const;
  if (text.term.kind === "apply" && text.term.symbol.name === name) return text;
  if (isPrintedId(context, text)) return text;
  const result = uninterpreted(context, operation, [{ ...text, type: TYPE.text }]);
  // Texts that are equal once normalised are simplest to build as the same text.
  if (result.isNull !== TRUE) context.prefer(result.term, "tidy", () => context.terms.eq(result.term, text.term));
  return result;
}

export function lowerCase(context: EncodingContext, text: Value): Value {
  const known = knownText(text);
  if (known === null || !SAFE_TO_LOWER.test(known)) return idempotent(context, "lower", text, true);
  return nullWhen(context, text.isNull, constant(context, TYPE.text, known.toLowerCase()));
}

export function trimmedRight(context: EncodingContext, text: Value): Value {
  const known = knownText(text);
  if (known === null) return idempotent(context, "rtrim", text, true);
  return nullWhen(context, text.isNull, constant(context, TYPE.text, known.replace(/ +$/, "")));
}

/** `||`. It remembers its pieces, for LIKE. */
export function concatenate(context: EncodingContext, left: Value, right: Value): Value {
  const [a, b] = [knownText(left), knownText(right)];
  const isNull = context.terms.or(left.isNull, right.isNull);
  if (a !== null && b !== null) return nullWhen(context, isNull, constant(context, TYPE.text, a + b));
  const operation = {
    name: "||",
    render: ([x, y]: readonly string[]) => `(${x} || ${y})`,
    type: TYPE.text,
    nulls: "total",
    immutable: true,
  } as const;
  const joined = uninterpreted(context, operation, [
    { ...left, type: TYPE.text },
    { ...right, type: TYPE.text },
  ]);
  const pieces = [...(left.pieces ?? [left]), ...(right.pieces ?? [right])];
  if (joined.isNull !== TRUE)
    context.fact(joined.term, "pieces", () => concatenationFacts(context, joined, left, right, pieces));
  const prefix = pieces[0] && knownText(pieces[0]);
  if (prefix && joined.isNull !== TRUE) context.cached(`prefix of ${joined.term.id}`, () => prefix);
  return { ...joined, pieces };
}

/** Whether two texts differ because of the constants that they start with. */
export function haveDifferentPrefixes(context: EncodingContext, a: Term, b: Term): boolean {
  const prefixOf = (term: Term): string | undefined => context.peek<string>(`prefix of ${term.id}`);
  const excludes = (prefix: string | undefined, other: Term): boolean => {
    if (prefix === undefined) return false;
    if (other.kind === "constant") return !other.text.startsWith(prefix);
    const theirs = prefixOf(other) ?? prefix;
    return !theirs.startsWith(prefix) && !prefix.startsWith(theirs);
  };
  return excludes(prefixOf(a), b) || excludes(prefixOf(b), a);
}

/** What makes names such as `'user:' || id` tell users apart: the name determines the id, and `split_part` finds it. */
function concatenationFacts(
  context: EncodingContext,
  joined: Value,
  left: Value,
  right: Value,
  pieces: readonly Value[],
): Term {
  const { terms } = context;
  const cancels = (side: string, known: Value, other: Value): Term =>
    knownText(known) === null
      ? TRUE
      : terms.eq(terms.apply(`without ${side}`, [joined.term, known.term], other.term.sort), other.term);

  const parts: (string | Value)[][] = [[]];
  for (const piece of pieces) {
    const literal = knownText(piece);
    // Any other text may hold a colon, so the parts from here on are not known.
    if (literal === null && !isPrintedId(context, piece)) {
      parts.pop();
      break;
    }
    for (const [index, part] of (literal === null ? [piece] : literal.split(":")).entries()) {
      if (index > 0) parts.push([]);
      if (part !== "") parts.at(-1)?.push(part);
    }
  }
  const hasColon = pieces.some((piece) => knownText(piece)?.includes(":"));
  const known = (hasColon ? parts.slice(0, MAX_PARTS) : []).map(([only, ...more], index) =>
    only === undefined || more.length > 0
      ? TRUE
      : terms.eq(
          partTerm(context, joined, ":", index + 1),
          typeof only === "string" ? constant(context, TYPE.text, only).term : only.term,
        ),
  );
  return context.withoutWitness(terms.and(cancels("prefix", left, right), cancels("suffix", right, left), ...known));
}

/** `concat` and `format`, as `||` where no argument is NULL. Null if the arguments or the format are not that simple. */
export function joinedText(context: EncodingContext, name: "concat" | "format", args: readonly Value[]): Value | null {
  const { catalog } = context;
  const [format, ...values] = args;
  const texts = name === "format" && format ? knownText(format)?.split("%s") : args.map(() => "").concat("");
  const inserted = name === "format" ? values : args;
  const isPrintable = ({ type }: Value): boolean =>
    type === TYPE.text || type === TYPE.unknown || type === TYPE.uuid || isInteger(catalog, type);
  if (texts?.length !== inserted.length + 1 || texts.some((text) => text.includes("%")) || !inserted.every(isPrintable))
    return null;
  const pieces = texts.flatMap((text, index) => {
    const value = inserted[index];
    return [
      ...(text ? [constant(context, TYPE.text, text)] : []),
      ...(value ? [convertByText(context, value, TYPE.text)] : []),
    ];
  });
  return pieces.length > 0 ? pieces.reduce((joined, piece) => concatenate(context, joined, piece)) : null;
}

function partArguments(context: EncodingContext, text: Value, separator: string, position: number): Term[] {
  return [text.term, constant(context, TYPE.text, separator).term, constant(context, TYPE.int4, String(position)).term];
}

function partMeaning(view: "part" | "has-part", render: Computed["render"]): Computed {
  return {
    kind: "computed",
    view,
    render,
    argTypes: [TYPE.text, TYPE.text, TYPE.int4],
    type: view === "part" ? TYPE.text : TYPE.bool,
    immutable: true,
  };
}

/** Whether a text has at least `position` parts. The empty text has one. */
function hasPart(context: EncodingContext, text: Value, separator: string, position: number): Term {
  if (position <= 1) return TRUE;
  const { terms } = context;
  const meaning = partMeaning("has-part", ([sql, by, n]) => `cardinality(string_to_array(${sql}, ${by})) >= ${n}`);
  const atom = context.apply("has part", partArguments(context, text, separator, position), BOOL, meaning);
  context.fact(atom, "parts", () =>
    terms.implies(
      atom,
      terms.and(
        hasPart(context, text, separator, position - 1),
        terms.not(terms.eq(text.term, constant(context, TYPE.text, "").term)),
      ),
    ),
  );
  return atom;
}

function partTerm(context: EncodingContext, text: Value, separator: string, position: number): Term {
  const { terms } = context;
  const meaning = partMeaning("part", ([sql, by, n]) => `split_part(${sql}, ${by}, ${n})`);
  const part = context.apply(
    "part",
    partArguments(context, text, separator, position),
    sortOf(context, TYPE.text),
    meaning,
  );
  context.fact(part, "parts", () =>
    position === 1
      ? terms.or(hasPart(context, text, separator, 2), terms.eq(part, text.term))
      : terms.or(hasPart(context, text, separator, position), terms.eq(part, constant(context, TYPE.text, "").term)),
  );
  return part;
}

/** `split_part` with a constant separator and a positive position. */
export function splitPart(context: EncodingContext, text: Value, separator: string, position: number): Value {
  if (text.isNull === TRUE) return nullOf(context, TYPE.text);
  return {
    type: TYPE.text,
    term: partTerm(context, text, separator, position),
    isNull: text.isNull,
    taint: text.taint,
  };
}

/** A subscript of `string_to_array` or of `storage.foldername`. */
export function splitItem(context: EncodingContext, split: NonNullable<Value["split"]>, position: number): Value {
  const { terms } = context;
  const { text, separator, dropsLast } = split;
  if (position < 1) return nullOf(context, TYPE.text);
  const isEmpty = terms.eq(text.term, constant(context, TYPE.text, "").term);
  const exists = terms.and(
    hasPart(context, text, separator, dropsLast ? position + 1 : position),
    dropsLast ? TRUE : terms.not(isEmpty),
  );
  return choose(context, exists, splitPart(context, text, separator, position), nullOf(context, TYPE.text));
}

/**
 * LIKE, exactly, where the pattern has no wildcard or is some folders followed by `/%`. Otherwise null. Only
 * constants and printed ids may make up the pattern: in other text, `_` and `%` would be wildcards.
 */
export function simpleLike(context: EncodingContext, text: Value, pattern: Value): Value | null {
  const { terms } = context;
  const isNull = terms.or(text.isNull, pattern.isNull);
  const known = knownText(pattern);
  if (known !== null && /^%+$/.test(known)) return boolean(TRUE, isNull);
  if (known !== null && !/[%_\\]/.test(known)) return boolean(terms.eq(text.term, pattern.term), isNull);

  const folders: (string | Value)[][] = [[]];
  for (const piece of pattern.pieces ?? [pattern]) {
    const literal = knownText(piece);
    if (literal === null && !isPrintedId(context, piece)) return null;
    for (const [index, part] of (literal === null ? [piece] : literal.split("/")).entries()) {
      if (index > 0) folders.push([]);
      if (part !== "") folders.at(-1)?.push(part);
    }
  }
  const rest = folders.pop();
  const isPlain = (folder: readonly (string | Value)[]): boolean =>
    folder.length === 1 && (typeof folder[0] !== "string" || !/[%_\\]/.test(folder[0]));
  if (rest?.length !== 1 || rest[0] !== "%" || folders.length === 0 || !folders.every(isPlain)) return null;
  const matches = folders
    .flat()
    .map((folder, index) =>
      terms.eq(
        partTerm(context, text, "/", index + 1),
        typeof folder === "string" ? constant(context, TYPE.text, folder).term : folder.term,
      ),
    );
  return boolean(terms.and(hasPart(context, text, "/", folders.length + 1), ...matches), isNull);
}

/** `starts_with`, exactly, where the prefix is some folders. Otherwise null. */
export function startsWith(context: EncodingContext, text: Value, prefix: Value): Value | null {
  const hasWildcard = (prefix.pieces ?? [prefix]).some((piece) => /[%_\\]/.test(knownText(piece) ?? ""));
  return hasWildcard
    ? null
    : simpleLike(context, text, concatenate(context, prefix, constant(context, TYPE.text, "%")));
}

/** `~`, exactly, where the pattern is `^` and then such a prefix. Otherwise null. */
export function matchesPrefix(context: EncodingContext, text: Value, pattern: Value): Value | null {
  const [first, ...rest] = pattern.pieces ?? [pattern];
  const start = first && knownText(first);
  if (!start?.startsWith("^")) return null;
  const pieces = [constant(context, TYPE.text, start.slice(1)), ...rest];
  if (!pieces.every((piece) => /^[A-Za-z0-9/-]*$/.test(knownText(piece) ?? ""))) return null;
  const matches = startsWith(
    context,
    text,
    pieces.reduce((left, right) => concatenate(context, left, right)),
  );
  return matches && nullWhen(context, pattern.isNull, matches);
}

/** An array of the parts of a text, which keeps what it was split from for its subscripts. */
export function splitArray(
  context: EncodingContext,
  text: Value,
  separator: string,
  dropsLast: boolean,
  render: Computed["render"],
): Value {
  const { terms } = context;
  const operation = {
    name: `split ${dropsLast} ${separator}`,
    render,
    type: TYPE.textArray,
    nulls: "total",
    immutable: true,
  } as const;
  const array = uninterpreted(context, operation, [{ ...text, type: TYPE.text }]);
  const isNull = terms.or(text.isNull, dropsLast ? terms.eq(text.term, constant(context, TYPE.text, "").term) : FALSE);
  const whole = { ...plainValue(TYPE.textArray, array.term, isNull), taint: taintOf(context, text) };
  const parts = elementsOf(context, whole, TYPE.text);
  // A replay can only build a list that has this one element.
  const elements: SymbolicSet<Value> = (test, via) =>
    parts((part) => {
      context.prefer(part.term, "replayable", () => same(context, part, text), `part of ${text.term.id}`);
      return test(part);
    }, via);
  return { ...whole, split: { text, separator, dropsLast }, ...(!dropsLast && { elements }) };
}
