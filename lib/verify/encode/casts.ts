import { quoteLiteral } from "../../core/sql/quote";
import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { withPartsOf } from "./input-parts";
import { peekSession } from "./session";
import { constantTerm, enumLabels, familyOf, isInteger, sortOf, TYPE } from "./types";
import { castTargetSql, uninterpreted } from "./uninterpreted";
import { choose, constant, knownText, nullOf, nullWhen, plainValue, retyped, tainted, type Value } from "./value";

const CANONICAL_UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const CANONICAL_INTEGER = /^(0|-?[1-9]\d*)$/;
const UUID_LENGTH = 36;

/** The texts that a type prints, where each value has one and it doesn't depend on a setting. */
function canonicalForm(context: EncodingContext, type: Oid): RegExp | null {
  if (familyOf(context.catalog, type) === "uuid") return CANONICAL_UUID;
  return isInteger(context.catalog, type) ? CANONICAL_INTEGER : null;
}

/** Whether a text is a uuid or an integer as Postgres prints it, so that it has no wildcard or separator. */
export function isPrintedId(context: EncodingContext, value: Value): boolean {
  const meaning = context.meaningOf(value.term);
  return (
    (meaning?.kind === "computed" && meaning.preimage !== undefined) ||
    (meaning?.kind === "session" && meaning.sql === "auth.uid()::text")
  );
}

/** A cast through text. */
export function convertByText(context: EncodingContext, value: Value, type: Oid): Value {
  const session = peekSession(context);
  // A cast from jsonb to json keeps every member. The reverse cast loses spaces and repeated keys.
  if (value.type === TYPE.jsonb && type === TYPE.json) return retyped(context, value, type);
  if (familyOf(context.catalog, value.type) !== "text") {
    const printed =
      session && value.term === session.uid.term
        ? { ...session.sub, isNull: value.isNull }
        : printValue(context, value);
    return convertByText(context, printed, type);
  }
  const family = familyOf(context.catalog, type);
  if (family === "text") return retyped(context, value, type);
  if (family === "uuid" && session && value.term === session.sub.term)
    return { ...session.uid, type, isNull: value.isNull };
  if (family === "json" && value.counterpart) return { ...value.counterpart, type, isNull: value.isNull };
  const result = parseText(context, value, type);
  return family === "json" ? withPartsOf(context, value, result) : result;
}

/** A value's text output. It is injective for a uuid, an integer or an enum, and unconstrained for other types. */
export function printValue(context: EncodingContext, value: Value): Value {
  const { terms, catalog } = context;
  if (value.isNull === TRUE) return nullOf(context, TYPE.text);
  const labels = enumLabels(catalog, value.type);
  if (labels.length > 0) {
    const text = labels
      .map((label) => constant(context, TYPE.text, label))
      .reduceRight((rest, label) =>
        choose(context, terms.eq(value.term, constantTerm(context, value.type, label.literal ?? "")), label, rest),
      );
    return tainted(context, nullWhen(context, value.isNull, text), value.taint);
  }
  const form = canonicalForm(context, value.type);
  const known = knownText(value);
  if (form && known !== null) return nullWhen(context, value.isNull, constant(context, TYPE.text, known));

  const family = familyOf(catalog, value.type);
  const printed = uninterpreted(
    context,
    {
      name: `print ${form ? family : baseOid(catalog, value.type)}`,
      // A boolean's cast to text spells it out, but through its output function it is one letter.
      render: ([sql]) => (family === "bool" ? `concat(${sql})` : `(${sql})::text`),
      type: TYPE.text,
      nulls: "total",
      immutable: form !== null || family === "json" || family === "bool",
      preimage: form ? (text) => (form.test(text) ? constantTerm(context, value.type, text) : null) : undefined,
    },
    [value],
  );
  if (form) {
    const back = (): Term => parsed(context, plainValue(TYPE.text, printed.term), value.type).term;
    context.fact(printed.term, "injective", () => terms.eq(back(), value.term));
  }
  if (form || family === "json") {
    context.fact(printed.term, "not empty", () =>
      terms.not(terms.eq(printed.term, constant(context, TYPE.text, "").term)),
    );
  }
  return family === "json" ? withPartsOf(context, value, printed) : printed;
}

/** Many texts parse to one value, so this is an uninterpreted function. A text that fails gives any value. */
export function parseText(context: EncodingContext, text: Value, type: Oid): Value {
  const { terms, catalog } = context;
  if (text.isNull === TRUE) return nullOf(context, type);
  const known = knownText(text);
  if (known !== null && canonicalForm(context, type)?.test(known))
    return nullWhen(context, text.isNull, constant(context, type, known));
  const labels = enumLabels(catalog, type);
  if (labels.length > 0) {
    const isLabel = (label: string): Term => terms.eq(text.term, constant(context, TYPE.text, label).term);
    // Any other text fails, and NULL serves for a failure.
    const value = labels.reduceRight(
      (rest, label) => choose(context, isLabel(label), constant(context, type, label), rest),
      nullOf(context, type),
    );
    context.prefer(text.term, "replayable", () => terms.or(text.isNull, ...labels.map(isLabel)), `label of ${type}`);
    return tainted(context, nullWhen(context, text.isNull, value), text.taint);
  }
  const value = parsed(context, text, type);
  const target = quoteLiteral(castTargetSql(context, baseOid(catalog, type)));
  const render = ([sql]: readonly string[]): string => `pg_input_is_valid(${sql}, ${target})`;
  const isValid = uninterpreted(
    context,
    { name: `parses as ${baseOid(catalog, type)}`, render, type: TYPE.bool, nulls: "total", immutable: true },
    [text],
  );
  const succeeds = terms.or(text.isNull, isValid.term);
  context.castsThatSucceed.push(succeeds);
  for (const term of [value.term, text.term])
    if (term.kind !== "constant") context.prefer(term, "replayable", () => succeeds, `parses ${type}`);
  // An empty text fails too. With NULL for that failure, `x::int` agrees with `nullif(x, '')::int`.
  const isEmpty = terms.eq(text.term, constant(context, TYPE.text, "").term);
  return ["number", "uuid"].includes(familyOf(catalog, type)) && !isPrintedId(context, text)
    ? nullWhen(context, isEmpty, value)
    : value;
}

function parsed(context: EncodingContext, text: Value, type: Oid): Value {
  const { catalog } = context;
  const family = familyOf(catalog, type);
  // The integer types agree wherever they don't fail.
  const target = isInteger(catalog, type) ? TYPE.int8 : baseOid(catalog, type);
  const immutable = family === "uuid" || family === "number" || family === "bool" || family === "json";
  const render = ([sql]: readonly string[]): string => `(${sql})::${castTargetSql(context, target)}`;
  const value = uninterpreted(
    context,
    { name: `parse ${target}`, render, type: target, nulls: "total", immutable, view: "parse" },
    [text],
  );
  return { ...value, type, taint: text.taint };
}

/** Storing a text in `varchar(n)` fails if it is too long, unless the excess is spaces, which are cut. */
export function fitLength(context: EncodingContext, text: Value, length: number, truncated: () => Value): Value {
  const known = knownText(text);
  if ((known !== null && [...known].length <= length) || (length >= UUID_LENGTH && isPrintedId(context, text)))
    return text;
  const render = ([sql]: readonly string[]): string => `char_length(${sql}) <= ${length}`;
  const fits = uninterpreted(
    context,
    { name: `fits ${length}`, render, type: TYPE.bool, nulls: "total", immutable: true },
    [text],
  ).term;
  if (fits === FALSE) return text;
  context.prefer(fits, "replayable", () => fits);
  return choose(context, fits, text, truncated());
}

/** A cast that leaves the datum as it is. */
export function relabel(context: EncodingContext, value: Value, type: Oid): Value {
  if (value.term.sort === sortOf(context, type) || value.isNull === TRUE) return retyped(context, value, type);
  // A polymorphic target such as `anyarray` is no real type, so the value keeps its own.
  if (context.catalog.types.get(type)?.shape.kind === "pseudo") return value;
  const render = ([sql]: readonly string[]): string => `(${sql})::${castTargetSql(context, type)}`;
  return uninterpreted(
    context,
    { name: `relabel ${value.type} ${type}`, render, type, nulls: "total", immutable: false },
    [value],
  );
}
