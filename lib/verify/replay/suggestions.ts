/** Candidate values that are derived from another value in the same constraint. */

import { baseOid } from "../../schema/catalog/lookup";
import type { Catalog, Oid } from "../../schema/catalog/types";
import { elementType, familyOf, TYPE } from "../encode/types";
import { samplesOf, textsOfLength, timesWithPart, variationsOf } from "./samples";

/** `n` is the number of values of the wanted sort already chosen. */
export function suggestedBy(
  catalog: Catalog,
  { type, n }: { readonly type: Oid; readonly n: number },
  { type: otherType, text }: { readonly type: Oid; readonly text: string },
): string[] {
  const [base, family] = [baseOid(catalog, type), familyOf(catalog, type)];
  const isQuantity = (oid: Oid): boolean =>
    familyOf(catalog, oid) === "number" ||
    baseOid(catalog, oid) === TYPE.float4 ||
    baseOid(catalog, oid) === TYPE.float8;
  const size = isQuantity(otherType) ? Number(text) : Number.NaN;
  if (family === "text") return isQuantity(otherType) ? [...textsOfLength(size, n), text] : variationsOf(text, n);
  if (isQuantity(type)) return isQuantity(otherType) ? [text, ...nearby(text)] : [];
  const isAlike = family === "json" ? familyOf(catalog, otherType) === family : baseOid(catalog, otherType) === base;
  if (isAlike) return [text, ...(family === "uuid" ? lookalikes(text) : [])];
  switch (family) {
    case "array": {
      const items = samplesOf(catalog, elementType(catalog, type), "item", undefined, n);
      return [JSON.stringify(text), ...listsOfLength(text, items)].map((list) => `{${list}}`);
    }
    case "json":
      return [
        JSON.stringify([text]),
        JSON.stringify({ [text]: n }),
        ...listsOfLength(text, ["item"]).map((list) => `[${list}]`),
      ];
    case "time":
      return timesWithPart(base, size);
    default:
      return base === TYPE.bytea ? textsOfLength(size, n) : [];
  }
}

/** Lists with `length` items and with one more, if `length` is a small number. */
function listsOfLength(length: string, [item]: readonly string[]): string[] {
  const sizes = /^[1-9]\d?$/.test(length) && item !== undefined ? [Number(length), Number(length) + 1] : [];
  return sizes.map((size) => Array(size).fill(JSON.stringify(item)).join(","));
}

function nearby(text: string): string[] {
  const number = Number(text);
  return Number.isFinite(number) ? [number + 1, number - 1, number * 2].map(String) : [];
}

/** Other uuids that begin, or end, as this one does. */
function lookalikes(uuid: string): string[] {
  const other = (digit: string): string => (digit === "0" ? "1" : "0");
  return [uuid.replace(/.$/, other), uuid.replace(/^./, other)];
}
