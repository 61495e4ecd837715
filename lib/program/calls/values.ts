/** The abstract values of JavaScript expressions. An expression evaluates to a list of the values that it may have. */

import type * as t from "@babel/types";
import type { ClientKey, Scalar } from "./types";

/** The arguments of the calls that are being followed, innermost first. */
export interface ScriptFrame {
  readonly callee: t.Function;
  readonly argument: (position: number) => readonly JsValue[];
  readonly outer: ScriptFrame | null;
}

export interface JsProperty {
  readonly values: () => readonly JsValue[];
  readonly isOptional: boolean;
  /** An expression that gives the value. */
  readonly node: t.Node | null;
}

export interface JsObject {
  readonly kind: "object";
  readonly properties: ReadonlyMap<string, JsProperty>;
  /** Whether it may have other properties. */
  readonly isOpen: boolean;
}

export interface JsClient {
  readonly kind: "client";
  readonly key: ClientKey;
  /** Null if it is computed at run time. */
  readonly schema: string | null;
}

export type JsValue =
  | { readonly kind: "unknown" }
  | { readonly kind: "literal"; readonly value: Scalar | undefined }
  /** A string with pieces that are computed at run time. */
  | { readonly kind: "template"; readonly pieces: readonly (string | t.Node)[] }
  | JsObject
  | { readonly kind: "array"; readonly elements: () => readonly JsValue[] }
  | { readonly kind: "function"; readonly node: t.Function; readonly frame: ScriptFrame | null }
  /** A class and its instances are not told apart. */
  | { readonly kind: "class"; readonly node: t.Class }
  | { readonly kind: "module"; readonly file: string }
  /** Something from outside the app, by the names that lead to it: a global, a package's export, an environment variable. */
  | { readonly kind: "external"; readonly path: readonly string[] }
  | JsClient
  | { readonly kind: "storage"; readonly client: JsClient | null }
  /** The result of `.from(name)`. `client` is null if the receiver could not be traced to a client. */
  | {
      readonly kind: "table" | "bucket";
      readonly client: JsClient | null;
      readonly from: t.Node;
      readonly frame: ScriptFrame | null;
    };

export const UNKNOWN_VALUE: readonly JsValue[] = [{ kind: "unknown" }];
export const UNDEFINED_VALUE: readonly JsValue[] = [{ kind: "literal", value: undefined }];

export function isNullish(value: JsValue): boolean {
  return value.kind === "literal" && (value.value === undefined || value.value === null);
}

/** Whether all the values are truthy or all are falsy. Null if that is not known. */
export function truthiness(values: readonly JsValue[]): boolean | null {
  const each = new Set(
    values.map((value) => {
      if (value.kind === "literal") return Boolean(value.value);
      return ["unknown", "external", "template"].includes(value.kind) ? null : true;
    }),
  );
  return each.size === 1 ? ([...each][0] ?? null) : null;
}

/** The strings among the values, and whether the expression can have any other value but null or undefined. */
export function stringsIn(values: readonly JsValue[]): { readonly strings: string[]; readonly isPartial: boolean } {
  const present = values.filter((value) => !isNullish(value));
  const strings = present.flatMap((value) =>
    value.kind === "literal" && typeof value.value === "string" ? [value.value] : [],
  );
  return { strings: [...new Set(strings)], isPartial: strings.length < present.length };
}

/** The one string that the values come to. */
export function soleString(values: readonly JsValue[]): string | null {
  const { strings, isPartial } = stringsIn(values);
  return strings.length === 1 && !isPartial ? (strings[0] ?? null) : null;
}

/** One object that stands for any of the values. A property that some of them lack is optional. */
export function mergedObject(values: readonly JsValue[]): JsObject {
  const objects = values.filter((value) => value.kind === "object");
  const names = new Set(objects.flatMap(({ properties }) => [...properties.keys()]));
  const isOpen = values.some((value) => (value.kind === "object" ? value.isOpen : value.kind !== "literal"));
  const properties = [...names].map((name): [string, JsProperty] => {
    const own = objects.flatMap((object) => object.properties.get(name) ?? []);
    const mayBeOther = values.some(
      (value) => value.kind !== "literal" && (value.kind !== "object" || (value.isOpen && !value.properties.has(name))),
    );
    return [
      name,
      {
        values: () => [...own.flatMap((property) => property.values()), ...(mayBeOther ? UNKNOWN_VALUE : [])],
        isOptional: own.length < values.length || own.some(({ isOptional }) => isOptional),
        node: own[0]?.node ?? null,
      },
    ];
  });
  return { kind: "object", properties: new Map(properties), isOpen };
}

/** The object after `{ ...base, ...added }`. */
export function spreadObject(base: JsObject, added: JsObject): JsObject {
  const properties = new Map(base.properties);
  if (added.isOpen)
    for (const [name, property] of properties)
      properties.set(name, { ...property, values: () => [...property.values(), ...UNKNOWN_VALUE] });
  for (const [name, property] of added.properties) {
    const earlier = property.isOptional ? properties.get(name) : undefined;
    properties.set(
      name,
      earlier ? { ...earlier, values: () => [...earlier.values(), ...property.values()] } : property,
    );
  }
  return { kind: "object", properties, isOpen: base.isOpen || added.isOpen };
}

export function objectWith(name: string | null, property: JsProperty): JsObject {
  return { kind: "object", properties: new Map(name === null ? [] : [[name, property]]), isOpen: name === null };
}

export const EMPTY_OBJECT: JsObject = { kind: "object", properties: new Map(), isOpen: false };
export const OPEN_OBJECT: JsObject = { ...EMPTY_OBJECT, isOpen: true };
