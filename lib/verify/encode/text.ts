import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { isPrintedId } from "./casts";
import type { Computed } from "./meaning";
import { uninterpreted } from "./opaque";
import { sortOf, TYPE } from "./types";
import {
  boolean,
  choose,
  constant,
  elementsOf,
  knownText,
  nullOf,
  nullWhen,
  plain,
  type Some,
  same,
  taintOf,
  type Value,
} from "./value";
import type { World } from "./world";

/** Every locale lower-cases these alike. The capital I is left out for Turkish. */
const SAFE_TO_LOWER = /^[ -HJ-~]*$/;

/** Each part up to a position takes a term of its own. */
export const MAX_PARTS = 64;

function idempotent(world: World, name: string, text: Value, immutable: boolean): Value {
  const operation = {
    name,
    render: ([sql]: readonly string[]) => `${name}(${sql})`,
    type: TYPE.text,
    nulls: "total",
    immutable,
  } as const;
  if (text.term.kind === "apply" && text.term.symbol.name === name) return text;
  if (isPrintedId(world, text)) return text;
  const result = uninterpreted(world, operation, [{ ...text, type: TYPE.text }]);
  // Texts that are equal once normalised are simplest to build as the same text.
  if (result.isNull !== TRUE) world.hope(result.term, "tidy", () => world.terms.eq(result.term, text.term));
  return result;
}

export function lowerCase(world: World, text: Value): Value {
  const known = knownText(text);
  if (known === null || !SAFE_TO_LOWER.test(known)) return idempotent(world, "lower", text, true);
  return nullWhen(world, text.isNull, constant(world, TYPE.text, known.toLowerCase()));
}

export function trimmedRight(world: World, text: Value): Value {
  const known = knownText(text);
  if (known === null) return idempotent(world, "rtrim", text, true);
  return nullWhen(world, text.isNull, constant(world, TYPE.text, known.replace(/ +$/, "")));
}

/** `||`. It remembers its pieces, for LIKE. */
export function concatenate(world: World, left: Value, right: Value): Value {
  const [a, b] = [knownText(left), knownText(right)];
  const isNull = world.terms.or(left.isNull, right.isNull);
  if (a !== null && b !== null) return nullWhen(world, isNull, constant(world, TYPE.text, a + b));
  const operation = {
    name: "||",
    render: ([x, y]: readonly string[]) => `(${x} || ${y})`,
    type: TYPE.text,
    nulls: "total",
    immutable: true,
  } as const;
  const joined = uninterpreted(world, operation, [
    { ...left, type: TYPE.text },
    { ...right, type: TYPE.text },
  ]);
  return { ...joined, pieces: [...(left.pieces ?? [left]), ...(right.pieces ?? [right])] };
}

function partArguments(world: World, text: Value, separator: string, position: number): Term[] {
  return [text.term, constant(world, TYPE.text, separator).term, constant(world, TYPE.int4, String(position)).term];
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
function hasPart(world: World, text: Value, separator: string, position: number): Term {
  if (position <= 1) return TRUE;
  const { terms } = world;
  const meaning = partMeaning("has-part", ([sql, by, n]) => `cardinality(string_to_array(${sql}, ${by})) >= ${n}`);
  const atom = world.apply("has part", partArguments(world, text, separator, position), BOOL, meaning);
  world.fact(atom, "parts", () =>
    terms.implies(
      atom,
      terms.and(
        hasPart(world, text, separator, position - 1),
        terms.not(terms.eq(text.term, constant(world, TYPE.text, "").term)),
      ),
    ),
  );
  return atom;
}

function partTerm(world: World, text: Value, separator: string, position: number): Term {
  const { terms } = world;
  const meaning = partMeaning("part", ([sql, by, n]) => `split_part(${sql}, ${by}, ${n})`);
  const part = world.apply("part", partArguments(world, text, separator, position), sortOf(world, TYPE.text), meaning);
  world.fact(part, "parts", () =>
    position === 1
      ? terms.or(hasPart(world, text, separator, 2), terms.eq(part, text.term))
      : terms.or(hasPart(world, text, separator, position), terms.eq(part, constant(world, TYPE.text, "").term)),
  );
  return part;
}

/** `split_part` with a constant separator and a positive position. */
export function splitPart(world: World, text: Value, separator: string, position: number): Value {
  if (text.isNull === TRUE) return nullOf(world, TYPE.text);
  return { type: TYPE.text, term: partTerm(world, text, separator, position), isNull: text.isNull, taint: text.taint };
}

/** A subscript of `string_to_array` or of `storage.foldername`. */
export function splitItem(world: World, split: NonNullable<Value["split"]>, position: number): Value {
  const { terms } = world;
  const { text, separator, dropsLast } = split;
  if (position < 1) return nullOf(world, TYPE.text);
  const isEmpty = terms.eq(text.term, constant(world, TYPE.text, "").term);
  const exists = terms.and(
    hasPart(world, text, separator, dropsLast ? position + 1 : position),
    dropsLast ? TRUE : terms.not(isEmpty),
  );
  return choose(world, exists, splitPart(world, text, separator, position), nullOf(world, TYPE.text));
}

/**
 * LIKE, exactly, where the pattern has no wildcard or is some folders followed by `/%`. Otherwise null. Only
 * constants and printed ids may make up the pattern: in other text, `_` and `%` would be wildcards.
 */
export function simpleLike(world: World, text: Value, pattern: Value): Value | null {
  const { terms } = world;
  const isNull = terms.or(text.isNull, pattern.isNull);
  const known = knownText(pattern);
  if (known !== null && /^%+$/.test(known)) return boolean(TRUE, isNull);
  if (known !== null && !/[%_\\]/.test(known)) return boolean(terms.eq(text.term, pattern.term), isNull);

  const folders: (string | Value)[][] = [[]];
  for (const piece of pattern.pieces ?? [pattern]) {
    const literal = knownText(piece);
    if (literal === null && !isPrintedId(world, piece)) return null;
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
        partTerm(world, text, "/", index + 1),
        typeof folder === "string" ? constant(world, TYPE.text, folder).term : folder.term,
      ),
    );
  return boolean(terms.and(hasPart(world, text, "/", folders.length + 1), ...matches), isNull);
}

/** `starts_with`, exactly, where the prefix is some folders. Otherwise null. */
export function startsWith(world: World, text: Value, prefix: Value): Value | null {
  const hasWildcard = (prefix.pieces ?? [prefix]).some((piece) => /[%_\\]/.test(knownText(piece) ?? ""));
  return hasWildcard ? null : simpleLike(world, text, concatenate(world, prefix, constant(world, TYPE.text, "%")));
}

/** `~`, exactly, where the pattern is `^` and then such a prefix. Otherwise null. */
export function matchesPrefix(world: World, text: Value, pattern: Value): Value | null {
  const [first, ...rest] = pattern.pieces ?? [pattern];
  const start = first && knownText(first);
  if (!start?.startsWith("^")) return null;
  const pieces = [constant(world, TYPE.text, start.slice(1)), ...rest];
  if (!pieces.every((piece) => /^[A-Za-z0-9/-]*$/.test(knownText(piece) ?? ""))) return null;
  const matches = startsWith(
    world,
    text,
    pieces.reduce((left, right) => concatenate(world, left, right)),
  );
  return matches && nullWhen(world, pattern.isNull, matches);
}

/** An array of the parts of a text, which keeps what it was split from for its subscripts. */
export function splitArray(
  world: World,
  text: Value,
  separator: string,
  dropsLast: boolean,
  render: Computed["render"],
): Value {
  const { terms } = world;
  const operation = {
    name: `split ${dropsLast} ${separator}`,
    render,
    type: TYPE.textArray,
    nulls: "total",
    immutable: true,
  } as const;
  const array = uninterpreted(world, operation, [{ ...text, type: TYPE.text }]);
  const isNull = terms.or(text.isNull, dropsLast ? terms.eq(text.term, constant(world, TYPE.text, "").term) : FALSE);
  const whole = { ...plain(TYPE.textArray, array.term, isNull), taint: taintOf(world, text) };
  const parts = elementsOf(world, whole, TYPE.text);
  // The one list that a replay can build around a member is the member alone.
  const elements: Some<Value> = (test, via) =>
    parts((part) => {
      world.hope(part.term, "replayable", () => same(world, part, text), `part of ${text.term.id}`);
      return test(part);
    }, via);
  return { ...whole, split: { text, separator, dropsLast }, ...(!dropsLast && { elements }) };
}
