/** A JavaScript constant as PostgREST hands it to Postgres. */

import { quoteLiteral } from "../../core/sql/quote";
import type { Scalar } from "../../program/calls/types";
import type { Catalog, Oid } from "../../schema/catalog/types";
import type { EncodingContext } from "../encode/context";
import { enumLabels, familyOf } from "../encode/types";
import { constant, nullOf, type Value } from "../encode/value";

/** The texts that are already as Postgres prints them. Only those may be constants for the solver. */
const CANONICAL: Readonly<Record<string, RegExp>> = {
  text: /^/,
  bool: /^(true|false)$/,
  number: /^(0|-?[1-9]\d*)$|^-?(0|[1-9]\d*)\.\d*[1-9]$/,
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/,
};

/** Null if the solver can't tell which value of the type it is. */
export function scalarValue(context: EncodingContext, type: Oid, scalar: Scalar): Value | null {
  if (scalar === null) return nullOf(context, type);
  const { catalog } = context;
  const text = String(scalar);
  const isCanonical = CANONICAL[familyOf(catalog, type)]?.test(text) ?? enumLabels(catalog, type).includes(text);
  return isCanonical ? constant(context, type, text) : null;
}

export function scalarSql(catalog: Catalog, type: Oid, scalar: Scalar): string {
  if (scalar === null) return "null";
  return quoteLiteral(familyOf(catalog, type) === "json" ? JSON.stringify(scalar) : String(scalar));
}
