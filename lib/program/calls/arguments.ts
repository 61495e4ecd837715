/** Turns the arguments of a call into what it sends: values, payloads and paths. */

import type * as t from "@babel/types";
import { isServiceKey } from "./clients";
import type { JsEvaluator } from "./evaluator";
import type { AppModules } from "./modules";
import { declarationOf } from "./scopes";
import { withoutAssertions } from "./syntax";
import type { Payload, SentField, SentValue } from "./types";
import { type JsValue, mergedObject } from "./values";

export interface ReaderContext {
  readonly modules: AppModules;
  /** Treats parameters as unknown, so the values that it finds are all that there are. */
  readonly local: JsEvaluator;
  /** Follows parameters to the function's callers. It finds names and clients, and no value rests on it. */
  readonly global: JsEvaluator;
}

export const DYNAMIC: SentValue = { kind: "dynamic" };

const MAX_LITERALS = 8;
/** A longer text is no status or role, and could be a secret that an error message would repeat. */
const LONGEST_LITERAL = 40;
const USER_ID =
  /(^|\.)((current|auth|session|logged_?in|my)?_?user\.(id|uid|sub)|(current|auth|my)?_?(user_?id|uid)|claims\.sub)$/i;

/** Whether an expression is named like the signed-in user's id, itself or through a constant. */
function isUserId({ modules }: ReaderContext, expression: t.Node): boolean {
  const node = withoutAssertions(expression);
  const origin = node.type === "Identifier" ? declarationOf(node.name, node)?.origin : undefined;
  const spellings = [node, ...(origin?.kind === "value" && origin.node ? [origin.node] : [])];
  return spellings.some((one) =>
    USER_ID.test(
      modules
        .sourceOf(one)
        .slice(-200)
        .replace(/[?!]|\.value\b/g, ""),
    ),
  );
}

export function sentValueOf(
  context: ReaderContext,
  values: readonly JsValue[],
  node: t.Node | null | undefined,
): SentValue {
  const defined = values.filter((value) => value.kind !== "literal" || value.value !== undefined);
  const literals = defined.flatMap((value) =>
    value.kind === "literal" && value.value !== undefined ? [value.value] : [],
  );
  const isPlain = (text: string): boolean =>
    text.length <= LONGEST_LITERAL && !isServiceKey(text) && !text.includes("\0");
  const distinct = [...new Set(literals)];
  const isKnown = literals.length === defined.length && distinct.length > 0 && distinct.length <= MAX_LITERALS;
  // A variable that only ever holds its initial value may be set where the reader doesn't look, as in a template.
  if (isKnown && distinct.every((value) => isPlain(String(value))) && !mayBeBound(context, node))
    return { kind: "literal", values: distinct };
  return node && isUserId(context, node) ? { kind: "user-id" } : DYNAMIC;
}

/** Whether markup may assign to the expression, as with Svelte's `bind:value`. */
function mayBeBound({ modules }: ReaderContext, node: t.Node | null | undefined): boolean {
  return Boolean(node && !node.type.endsWith("Literal") && /\.(svelte|vue|html)$/i.test(modules.of(node).file.name));
}

/** The row, or the rows, that an expression holds. */
export function payloadOf(context: ReaderContext, node: t.Node | undefined): Payload {
  const rowsBy = (evaluator: JsEvaluator): JsValue[] =>
    evaluator.evaluate(node).flatMap((value) => (value.kind === "array" ? value.elements() : value));
  const rows = rowsBy(context.local).filter(({ kind }) => kind !== "literal");
  const { properties, isOpen } = mergedObject(rows);
  const fields = [...properties].flatMap(([name, property]): SentField[] => {
    const values = property.values();
    // JSON leaves out a key whose value is undefined.
    const undefineds = values.filter((value) => value.kind === "literal" && value.value === undefined);
    const isOptional =
      property.isOptional || undefineds.length > 0 || property.node?.type === "OptionalMemberExpression";
    const value = sentValueOf(context, values, property.node);
    return undefineds.length === values.length && !mayBeBound(context, property.node)
      ? []
      : [{ name, value, isOptional }];
  });
  // The keys that the function's callers pass show what the call is for, but other callers may pass others.
  const passed = isOpen ? [...mergedObject(rowsBy(context.global)).properties.keys()] : [];
  const likely = passed
    .filter((name) => !properties.has(name))
    .map((name) => ({ name, value: DYNAMIC, isOptional: true }));
  return { fields: [...fields, ...likely], isOpen: isOpen || (node !== undefined && rows.length === 0) };
}

/** The folders that a file's path starts with, up to the first that is neither a constant nor the user's id. */
export function foldersOf(context: ReaderContext, node: t.Node | undefined): SentValue[] {
  const [path, other] = context.local.evaluate(node);
  if (other || (path?.kind !== "template" && path?.kind !== "literal")) return [];
  const segments: (string | t.Node)[][] = [[]];
  for (const piece of path.kind === "template" ? path.pieces : [String(path.value)]) {
    for (const [index, part] of (typeof piece === "string" ? piece.split("/") : [piece]).entries()) {
      // The client drops leading and repeated slashes.
      if (index > 0 && segments.at(-1)?.length) segments.push([]);
      if (part !== "") segments.at(-1)?.push(part);
    }
  }
  const folders = segments.slice(0, -1).map((parts): SentValue => {
    if (parts.every((part) => typeof part === "string"))
      return sentValueOf(context, [{ kind: "literal", value: parts.join("") }], null);
    const [only] = parts;
    return parts.length === 1 && typeof only === "object" && isUserId(context, only) ? { kind: "user-id" } : DYNAMIC;
  });
  const end = folders.indexOf(DYNAMIC);
  return end < 0 ? folders : folders.slice(0, end);
}
