import { baseOid } from "../../schema/catalog/lookup";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Computed } from "./meaning";
import { fixedClaim, hasToken, noteSessionKey, type Session } from "./session";
import { sortOf, TYPE } from "./types";
import { boolean, constant, elementsOf, knownText, nullOf, nullWhen, plain, tainted, type Value } from "./value";
import type { World } from "./world";

const OBJECT_CLAIMS: ReadonlySet<string> = new Set(["app_metadata", "user_metadata"]);

function view(
  container: Value,
  kind: Computed["view"],
  type: number,
  render: Computed["render"],
  keyed = true,
): Computed {
  return {
    kind: "computed",
    view: kind,
    type,
    render,
    argTypes: keyed ? [TYPE.jsonb, TYPE.text] : [TYPE.jsonb],
    immutable: container.type === TYPE.jsonb,
  };
}

export function jsonGetTerm(world: World, container: Value, key: Term): Term {
  const meaning = view(container, "json-get", TYPE.jsonb, ([json, name]) => `(${json} -> ${name})`);
  return world.apply("json ->", [container.term, key], sortOf(world, TYPE.jsonb), meaning);
}

export function jsonHasTerm(world: World, container: Value, key: Term): Term {
  const meaning = view(container, "json-has", TYPE.bool, ([json, name]) => `(${json} -> ${name}) is not null`);
  const has = world.apply("json has key", [container.term, key], BOOL, meaning);
  world.fact(has, "few keys", () => {
    const { terms } = world;
    const isAmong = (names: readonly string[]): Term =>
      terms.or(...names.map((name) => terms.eq(key, constant(world, TYPE.text, name).term)));
    const limits = [...keyLimits(world)].map(([object, names]) =>
      terms.implies(terms.and(has, terms.eq(container.term, object)), isAmong(names)),
    );
    return terms.and(...limits);
  });
  return has;
}

/** JSON objects that are known to have no keys but these. They must be added before the search starts. */
export function keyLimits(world: World): Map<Term, readonly string[]> {
  return world.cached("key limits", () => new Map());
}

function jsonNull(world: World): Term {
  return constant(world, TYPE.jsonb, "null").term;
}

function textTerm(world: World, json: Value): Term {
  const meaning = view(json, "json-text", TYPE.text, ([sql]) => `(${sql} #>> '{}')`, false);
  return world.apply("json as text", [json.term], sortOf(world, TYPE.text), meaning);
}

/** `->` with a text key. Exact. */
export function jsonGet(world: World, container: Value, key: Value): Value {
  const { terms } = world;
  const eitherNull = terms.or(container.isNull, key.isNull);
  if (eitherNull === TRUE) return nullOf(world, container.type);
  const name = knownText(key);
  const isClaims = container.term === world.peek<Session>("session")?.claims.term;
  const fixed = isClaims && name !== null ? fixedClaim(world, name) : null;
  if (fixed) return nullWhen(world, eitherNull, { ...fixed, type: container.type });

  const has = jsonHasTerm(world, container, key.term);
  const term = jsonGetTerm(world, container, key.term);
  const built = name === null ? undefined : container.entries?.get(name);
  if (built) {
    const counterpart = tainted(world, built, container.taint);
    return { type: container.type, term, isNull: eitherNull, taint: container.taint, counterpart };
  }
  noteSessionKey(world, container.term, name, has, plain(TYPE.jsonb, term, terms.not(has)));
  const value = { type: container.type, term, isNull: terms.or(eitherNull, terms.not(has)), taint: container.taint };
  // An object comes back from its text as it was, which `(auth.jwt() ->> 'app_metadata')::jsonb` relies on.
  const isObject = isClaims && hasToken(world) && OBJECT_CLAIMS.has(name ?? "");
  return isObject ? { ...value, counterpart: { ...jsonText(world, value), counterpart: value } } : value;
}

/** The last step of `->>`. It merges `1` with `"1"`, and JSON's null becomes SQL's. */
export function jsonText(world: World, json: Value): Value {
  const { terms } = world;
  if (json.isNull === TRUE) return nullOf(world, TYPE.text);
  if (json.counterpart) return nullWhen(world, json.isNull, json.counterpart);
  const isJsonNull = terms.eq(json.term, jsonNull(world));
  // An absent key is the likelier way to NULL.
  if (isJsonNull.kind === "eq") world.hope(isJsonNull, "tidy", () => terms.not(isJsonNull));
  return { type: TYPE.text, term: textTerm(world, json), isNull: terms.or(json.isNull, isJsonNull), taint: json.taint };
}

/** `to_jsonb` of a text. */
export function jsonString(world: World, text: Value): Value {
  const { terms } = world;
  const known = knownText(text);
  const meaning: Computed = {
    kind: "computed",
    render: ([sql]) => `to_jsonb(${sql})`,
    argTypes: [TYPE.text],
    type: TYPE.jsonb,
    immutable: true,
  };
  const term =
    known === null
      ? world.apply("json string", [text.term], sortOf(world, TYPE.jsonb), meaning)
      : constant(world, TYPE.jsonb, JSON.stringify(known)).term;
  const json: Value = {
    type: TYPE.jsonb,
    term,
    isNull: text.isNull,
    taint: text.taint,
    counterpart: { ...text, counterpart: undefined },
  };
  world.fact(term, "string", () =>
    terms.and(terms.eq(textTerm(world, json), text.term), terms.not(terms.eq(term, jsonNull(world)))),
  );
  return json;
}

/** A jsonb constant, with what `->>` makes of it if it is a scalar. */
export function jsonConstant(world: World, type: number, text: string): Value {
  const value = constant(world, type, text);
  if (baseOid(world.catalog, type) !== TYPE.jsonb) return value;
  if (text.startsWith('"'))
    return { ...jsonString(world, constant(world, TYPE.text, JSON.parse(text) as string)), type, literal: text };
  if (text === "true" || text === "false") {
    world.fact(value.term, "boolean", () =>
      world.terms.eq(textTerm(world, value), constant(world, TYPE.text, text).term),
    );
  }
  return value;
}

/** The cast of a jsonb. It fails for anything but a boolean or null, and NULL stands in for that. */
export function jsonBoolean(world: World, json: Value): Value {
  const { terms } = world;
  const is = (text: string): Term => terms.eq(json.term, jsonConstant(world, TYPE.jsonb, text).term);
  const isBoolean = terms.or(is("true"), is("false"));
  const succeeds = terms.or(json.isNull, isBoolean);
  world.castsThatSucceed.push(succeeds);
  world.hope(json.term, "replayable", () => succeeds, "boolean");
  return { ...boolean(is("true"), terms.or(json.isNull, terms.not(isBoolean))), taint: json.taint };
}

/** `#>`. Null if a step might be an array's index, which is not modelled. */
export function jsonPath(world: World, container: Value, path: Value): Value | null {
  const steps = path.items;
  const isKey = (step: Value): boolean => !/^\s*[-+]?\d+$/.test(knownText(step) ?? "0");
  if (!steps?.every(isKey)) return null;
  return nullWhen(
    world,
    path.isNull,
    steps.reduce((json, step) => jsonGet(world, json, step), container),
  );
}

/** `?`: a key of an object, a string in an array, or the string itself. */
export function jsonExists(world: World, container: Value, key: Value): Value {
  const { terms } = world;
  const isNull = terms.or(container.isNull, key.isNull);
  if (isNull === TRUE) return nullOf(world, TYPE.bool);
  const hasKey = terms.not(jsonGet(world, { ...container, isNull: FALSE }, { ...key, isNull: FALSE }).isNull);
  return boolean(terms.or(holdsScalar(world, container, jsonString(world, key).term, true), hasKey), isNull);
}

function holdsScalar(world: World, container: Value, scalar: Term, orIsIt: boolean): Term {
  const { terms } = world;
  const inArray = elementsOf(world, container, TYPE.jsonb)((element) => terms.eq(element.term, scalar), world.exists);
  return terms.or(inArray, orIsIt ? terms.eq(container.term, scalar) : FALSE);
}

/** `@>` with a constant made of objects, strings, booleans and arrays of those scalars. Otherwise null. */
export function jsonContains(world: World, container: Value, pattern: Value): Value | null {
  const { terms } = world;
  const text = knownText(pattern);
  if (text === null || container.isNull === TRUE) return null;
  const scalar = (part: unknown): Term | null =>
    typeof part === "string" || typeof part === "boolean"
      ? jsonConstant(world, TYPE.jsonb, JSON.stringify(part)).term
      : null;
  const all = (parts: readonly (Term | null)[]): Term | null =>
    parts.length > 0 && parts.every((part) => part !== null) ? terms.and(...parts) : null;
  const contains = (json: Value, part: unknown, isTop: boolean): Term | null => {
    const leaf = scalar(part);
    if (leaf) return isTop ? holdsScalar(world, json, leaf, true) : terms.eq(json.term, leaf);
    if (Array.isArray(part)) return all(part.map(scalar).map((item) => item && holdsScalar(world, json, item, false)));
    if (typeof part !== "object" || part === null) return null;
    return all(
      Object.entries(part).map(([key, inner]) => {
        const child = jsonGet(world, { ...json, isNull: FALSE }, constant(world, TYPE.text, key));
        const holds = contains(child, inner, false);
        return holds && terms.and(terms.not(child.isNull), holds);
      }),
    );
  };
  const holds = contains(container, JSON.parse(text), true);
  return holds && boolean(holds, terms.or(container.isNull, pattern.isNull));
}
