/** What a module does to a variable after declaring it: assignments, and changes to the object or array that it holds. */

import type * as t from "@babel/types";
import {
  ancestorNodes,
  asMethodCall,
  isMemberNode,
  lastName,
  methodCalledOn,
  parentNode,
  withAssertions,
} from "./syntax";
import { type JsObject, type JsValue, OPEN_OBJECT, objectWith, spreadObject, UNKNOWN_VALUE } from "./values";

type Values = readonly JsValue[];
type Evaluate = (node: t.Node) => Values;

/** The values that a variable may have at any time. */
export function withMutations(initial: Values, references: readonly t.Identifier[], evaluate: Evaluate): Values {
  let values = [...initial, ...references.flatMap((reference) => assignedTo(reference, evaluate))];
  if (!values.some(({ kind }) => kind === "object" || kind === "array")) return values;
  for (const reference of references) {
    const push = methodCalledOn(reference);
    const pushed = push?.method === "push" || push?.method === "unshift" ? push.args : [];
    values = values.map((value): JsValue => {
      if (value.kind === "object") return mutated(value, withAssertions(reference), evaluate);
      if (value.kind !== "array" || pushed.length === 0) return value;
      return { kind: "array", elements: () => [...value.elements(), ...pushed.flatMap(evaluate)] };
    });
  }
  return values;
}

function assignedTo(reference: t.Identifier, evaluate: Evaluate): Values {
  const parent = parentNode(reference);
  if (parent?.type === "AssignmentExpression" && parent.left === reference) return evaluate(parent);
  const [, grandparent] = ancestorNodes(reference);
  const isInPattern = parent?.type === "ArrayPattern" || grandparent?.type === "ObjectPattern";
  return parent?.type === "UpdateExpression" || isInPattern ? UNKNOWN_VALUE : [];
}

function mutated(object: JsObject, reference: t.Node, evaluate: Evaluate): JsObject {
  const parent = parentNode(reference);
  const call = asMethodCall(parent);
  if (call?.method === "assign" && call.args[0] === reference) return spreadObject(object, OPEN_OBJECT);
  if (!isMemberNode(parent) || parent.object !== reference) return object;
  const [name, use] = [lastName(parent), parentNode(withAssertions(parent))];
  if (
    use?.type === "UpdateExpression" ||
    (use?.type === "AssignmentExpression" && use.left === withAssertions(parent))
  ) {
    const node = use.type === "AssignmentExpression" ? use.right : null;
    return spreadObject(object, objectWith(name, { values: () => evaluate(use), isOptional: true, node }));
  }
  if (use?.type !== "UnaryExpression" || use.operator !== "delete") return object;
  const properties = [...object.properties].map(
    ([key, property]) => [key, name === null || key === name ? { ...property, isOptional: true } : property] as const,
  );
  return { ...object, properties: new Map(properties) };
}
