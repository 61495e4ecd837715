import { baseOid } from "../../schema/catalog/lookup";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { takePart } from "./input-parts";
import { builtJson, followsJson, isBuilt, isJsonObject, withElements } from "./json-objects";
import { textAsJson } from "./json-records";
import type { Computed } from "./meaning";
import { fixedClaim, hasToken, noteSessionKey, peekSession } from "./session";
import { familyOf, sortOf, TYPE } from "./types";
import {
  boolean,
  choose,
  constant,
  elementsOf,
  knownText,
  nullOf,
  nullWhen,
  plainValue,
  retyped,
  tainted,
  type Value,
} from "./value";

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

export function jsonGetTerm(context: EncodingContext, container: Value, key: Term): Term {
  const meaning = view(container, "json-get", TYPE.jsonb, ([json, name]) => `(${json} -> ${name})`);
  return context.apply("json ->", [container.term, key], sortOf(context, TYPE.jsonb), meaning);
}

export function jsonHasTerm(context: EncodingContext, container: Value, key: Term): Term {
  const meaning = view(container, "json-has", TYPE.bool, ([json, name]) => `(${json} -> ${name}) is not null`);
  const has = context.apply("json has key", [container.term, key], BOOL, meaning);
  context.fact(has, "few keys", () => {
    const { terms } = context;
    const isAmong = (names: readonly string[]): Term =>
      terms.or(...names.map((name) => terms.eq(key, constant(context, TYPE.text, name).term)));
    const limits = [...keyLimits(context)].map(([object, names]) =>
      terms.implies(terms.and(has, terms.eq(container.term, object)), isAmong(names)),
    );
    return terms.and(...limits);
  });
  return has;
}

/** JSON objects that are known to have no keys but these. They must be added before the search starts. */
export function keyLimits(context: EncodingContext): Map<Term, readonly string[]> {
  return context.cached("key limits", () => new Map());
}

function jsonNull(context: EncodingContext): Term {
  return constant(context, TYPE.jsonb, "null").term;
}

function textTerm(context: EncodingContext, json: Value): Term {
  const meaning = view(json, "json-text", TYPE.text, ([sql]) => `(${sql} #>> '{}')`, false);
  return context.apply("json as text", [json.term], sortOf(context, TYPE.text), meaning);
}

/** `->` with a text key. Exact. */
export function jsonGet(context: EncodingContext, container: Value, key: Value): Value {
  const { terms } = context;
  const eitherNull = terms.or(container.isNull, key.isNull);
  if (eitherNull === TRUE) return nullOf(context, container.type);
  const name = knownText(key);
  const isClaims = container.term === peekSession(context)?.claims.term;
  const fixed = isClaims && name !== null ? fixedClaim(context, name) : null;
  if (fixed) return nullWhen(context, eitherNull, { ...fixed, type: container.type });

  if (isBuilt(context, container.term)) {
    const member =
      name === null ? computedMember(context, container.term, key) : jsonMember(context, container.term, name);
    const taint = terms.or(container.taint, key.taint);
    return nullWhen(context, eitherNull, tainted(context, retyped(context, member, container.type), taint));
  }

  const has = jsonHasTerm(context, container, key.term);
  const term = jsonGetTerm(context, container, key.term);
  const built = name === null ? undefined : container.entries?.get(name);
  if (built) {
    const counterpart = tainted(context, built, container.taint);
    return { type: container.type, term, isNull: eitherNull, taint: container.taint, counterpart };
  }
  const member = name ? container.members?.get(name)?.() : undefined;
  if (member && !member.fields && familyOf(context.catalog, member.type) !== "json") {
    // Two such values are compared by their columns. No column has the empty name.
    const [members, counterpart] = [new Map([["", () => member]]), textAsJson(context, member)];
    const taint = terms.or(container.taint, key.taint);
    const json = { type: container.type, term, isNull: eitherNull, taint: FALSE, members, counterpart };
    return tainted(context, json, taint);
  }
  noteSessionKey(context, container.term, name, has, plainValue(TYPE.jsonb, term, terms.not(has)));
  const value = {
    type: container.type,
    term,
    isNull: terms.or(eitherNull, terms.not(has)),
    taint: terms.or(name === null ? container.taint : takePart(context, container, name, term), key.taint),
  };
  // An object comes back from its text as it was, which `(auth.jwt() ->> 'app_metadata')::jsonb` relies on.
  const isObject = isClaims && hasToken(context) && OBJECT_CLAIMS.has(name ?? "");
  return isObject ? { ...value, counterpart: { ...jsonText(context, value), counterpart: value } } : value;
}

/** `->` on JSON that isn't NULL, through the choices and constructions that it is made of. */
export function jsonMember(context: EncodingContext, json: Term, key: string): Value {
  const [condition, whenTrue, whenFalse] = json.args;
  if (json.kind === "ite" && condition && whenTrue && whenFalse)
    return context.cached(`member ${json.id} ${key}`, () =>
      choose(context, condition, jsonMember(context, whenTrue, key), jsonMember(context, whenFalse, key)),
    );
  const built = builtJson(context).get(json);
  if (built) return built.member(key);
  const stored = (): Value => jsonGet(context, plainValue(TYPE.jsonb, json), constant(context, TYPE.text, key));
  if (json.kind !== "constant") return stored();
  const members: Record<string, unknown> = json.text.startsWith("{") ? JSON.parse(json.text) : {};
  if (!Object.hasOwn(members, key)) return nullOf(context, TYPE.jsonb);
  const member = members[key];
  const isPlain = typeof member === "string" || typeof member === "boolean" || member === null;
  return isPlain ? jsonConstant(context, TYPE.jsonb, JSON.stringify(member)) : { ...stored(), isNull: FALSE };
}

/** `jsonMember`, for a key that is no constant. */
function computedMember(context: EncodingContext, json: Term, key: Value): Value {
  const [condition, whenTrue, whenFalse] = json.args;
  if (json.kind === "ite" && condition && whenTrue && whenFalse)
    return context.cached(`member ${json.id} by ${key.term.id}`, () =>
      choose(context, condition, computedMember(context, whenTrue, key), computedMember(context, whenFalse, key)),
    );
  const lookUp = builtJson(context).get(json)?.lookUp;
  if (lookUp) return lookUp(key);
  const isEmpty = isJsonObject(context, json) === FALSE || (json.kind === "constant" && json.text === "{}");
  const container = plainValue(TYPE.jsonb, json);
  const isMissing = isEmpty ? TRUE : context.terms.not(jsonHasTerm(context, container, key.term));
  return plainValue(TYPE.jsonb, jsonGetTerm(context, container, key.term), isMissing);
}

/** The last step of `->>`. It merges `1` with `"1"`, and JSON's null becomes SQL's. */
export function jsonText(context: EncodingContext, json: Value): Value {
  const { terms } = context;
  if (json.isNull === TRUE) return nullOf(context, TYPE.text);
  if (json.counterpart) return nullWhen(context, json.isNull, json.counterpart);
  const isJsonNull = terms.eq(json.term, jsonNull(context));
  // An absent key is the likelier way to NULL.
  if (isJsonNull.kind === "eq") context.prefer(isJsonNull, "tidy", () => terms.not(isJsonNull));
  return {
    type: TYPE.text,
    term: textTerm(context, json),
    isNull: terms.or(json.isNull, isJsonNull),
    taint: json.taint,
  };
}

/** `to_jsonb` of a text. */
export function jsonString(context: EncodingContext, text: Value): Value {
  const { terms } = context;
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
      ? context.apply("json string", [text.term], sortOf(context, TYPE.jsonb), meaning)
      : constant(context, TYPE.jsonb, JSON.stringify(known)).term;
  const json: Value = {
    type: TYPE.jsonb,
    term,
    isNull: text.isNull,
    taint: text.taint,
    counterpart: { ...text, counterpart: undefined },
  };
  const meant = context.meaningOf(text.term);
  const [source] = text.term.args;
  // The text of a JSON string gives that same string back, and a replay can't keep the two apart.
  if (source && meant?.kind === "computed" && meant.view === "json-text")
    context.prefer(term, "tidy", () => terms.eq(term, source), "same string");
  context.fact(term, "string", () =>
    terms.and(terms.eq(textTerm(context, json), text.term), terms.not(terms.eq(term, jsonNull(context)))),
  );
  return json;
}

/** A jsonb constant, with what `->>` makes of it if it is a scalar. */
export function jsonConstant(context: EncodingContext, type: number, text: string): Value {
  const value = constant(context, type, text);
  if (baseOid(context.catalog, type) !== TYPE.jsonb) return value;
  if (text === "[]" && followsJson(context)) return withElements(context, value, () => FALSE);
  if (text.startsWith('"'))
    return { ...jsonString(context, constant(context, TYPE.text, JSON.parse(text) as string)), type, literal: text };
  if (text === "true" || text === "false") {
    context.fact(value.term, "boolean", () =>
      context.terms.eq(textTerm(context, value), constant(context, TYPE.text, text).term),
    );
  }
  return value;
}

/** The cast of a jsonb. It fails for anything but a boolean or null, and NULL stands in for that. */
export function jsonBoolean(context: EncodingContext, json: Value): Value {
  const { terms } = context;
  const is = (text: string): Term => terms.eq(json.term, jsonConstant(context, TYPE.jsonb, text).term);
  const isBoolean = terms.or(is("true"), is("false"));
  const succeeds = terms.or(json.isNull, isBoolean);
  context.castsThatSucceed.push(succeeds);
  context.prefer(json.term, "replayable", () => succeeds, "boolean");
  return { ...boolean(is("true"), terms.or(json.isNull, terms.not(isBoolean))), taint: json.taint };
}

/** `#>`. Null if a step might be an array's index, which is not modelled. */
export function jsonPath(context: EncodingContext, container: Value, path: Value): Value | null {
  const steps = path.items;
  const isKey = (step: Value): boolean => !/^\s*[-+]?\d+$/.test(knownText(step) ?? "0");
  if (!steps?.every(isKey)) return null;
  return nullWhen(
    context,
    path.isNull,
    steps.reduce((json, step) => jsonGet(context, json, step), container),
  );
}

/** `?`: a key of an object, a string in an array, or the string itself. */
export function jsonExists(context: EncodingContext, container: Value, key: Value): Value {
  const { terms } = context;
  const isNull = terms.or(container.isNull, key.isNull);
  if (isNull === TRUE) return nullOf(context, TYPE.bool);
  const hasKey = terms.not(jsonGet(context, { ...container, isNull: FALSE }, { ...key, isNull: FALSE }).isNull);
  const isKnownObject = terms.or(...[...keyLimits(context).keys()].map((object) => terms.eq(container.term, object)));
  const hasString = terms.and(
    terms.not(isKnownObject),
    holdsScalar(context, container, jsonString(context, key).term, true),
  );
  return boolean(terms.or(hasString, hasKey), isNull);
}

function holdsScalar(context: EncodingContext, container: Value, scalar: Term, orIsIt: boolean): Term {
  const { terms } = context;
  const inArray = elementsOf(
    context,
    container,
    TYPE.jsonb,
  )((element) => terms.eq(element.term, scalar), context.exists);
  if (isBuilt(context, container.term)) {
    const isIt = (json: Term): Term => {
      const [condition, whenTrue, whenFalse] = json.args;
      if (json.kind === "ite" && condition && whenTrue && whenFalse)
        return terms.ite(condition, isIt(whenTrue), isIt(whenFalse));
      return builtJson(context).has(json) ? FALSE : terms.eq(json, scalar);
    };
    const isObject = isJsonObject(context, container.term);
    return terms.or(
      terms.and(inArray, container.elements ? TRUE : terms.not(isObject)),
      orIsIt ? isIt(container.term) : FALSE,
    );
  }
  return terms.or(inArray, orIsIt ? terms.eq(container.term, scalar) : FALSE);
}

/** `@>` with a constant made of objects, strings, booleans and arrays of those scalars. Otherwise null. */
export function jsonContains(context: EncodingContext, container: Value, pattern: Value): Value | null {
  const { terms } = context;
  const text = knownText(pattern);
  if (text === null || container.isNull === TRUE) return null;
  const scalar = (part: unknown): Term | null =>
    typeof part === "string" || typeof part === "boolean"
      ? jsonConstant(context, TYPE.jsonb, JSON.stringify(part)).term
      : null;
  const all = (parts: readonly (Term | null)[]): Term | null =>
    parts.length > 0 && parts.every((part) => part !== null) ? terms.and(...parts) : null;
  const contains = (json: Value, part: unknown, isTop: boolean): Term | null => {
    const leaf = scalar(part);
    if (leaf) return isTop ? holdsScalar(context, json, leaf, true) : terms.eq(json.term, leaf);
    if (Array.isArray(part))
      return all(part.map(scalar).map((item) => item && holdsScalar(context, json, item, false)));
    if (typeof part !== "object" || part === null) return null;
    return all(
      Object.entries(part).map(([key, inner]) => {
        const child = jsonGet(context, { ...json, isNull: FALSE }, constant(context, TYPE.text, key));
        const holds = contains(child, inner, false);
        return holds && terms.and(terms.not(child.isNull), holds);
      }),
    );
  };
  const holds = contains(container, JSON.parse(text), true);
  return holds && boolean(holds, terms.or(container.isNull, pattern.isNull));
}
