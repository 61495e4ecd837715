/** Helpers over Babel's syntax tree. */

import type * as t from "@babel/types";

export type CallNode = t.CallExpression | t.OptionalCallExpression;
export type MemberNode = t.MemberExpression | t.OptionalMemberExpression;

const FUNCTIONS = new Set([
  "FunctionDeclaration",
  "FunctionExpression",
  "ArrowFunctionExpression",
  "ObjectMethod",
  "ClassMethod",
  "ClassPrivateMethod",
]);
const NO_CODE = new Set(["loc", "extra", "typeAnnotation", "typeParameters", "typeArguments", "returnType"]);
const TYPE_DECLARATIONS = new Set(["TSTypeAliasDeclaration", "TSInterfaceDeclaration", "TSModuleDeclaration"]);

/** A large app has millions of nodes, which is too many for a WeakMap. */
const PARENT = Symbol("parent");
type LinkedNode = t.Node & { [PARENT]?: t.Node };

const returned = new WeakMap<t.Function, readonly t.Node[]>();

export function isCallNode(node: t.Node | null | undefined): node is CallNode {
  return node?.type === "CallExpression" || node?.type === "OptionalCallExpression";
}

export function isMemberNode(node: t.Node | null | undefined): node is MemberNode {
  return node?.type === "MemberExpression" || node?.type === "OptionalMemberExpression";
}

export function isFunctionNode(node: t.Node | null | undefined): node is t.Function {
  return FUNCTIONS.has(node?.type ?? "");
}

function isNode(value: unknown): value is t.Node {
  return typeof value === "object" && value !== null && "type" in value && !TYPE_DECLARATIONS.has(String(value.type));
}

/** Every node at or below `root`, parents first, without types. It is iterative, since a tree may be very deep. */
export function nodesBelow(root: t.Node, enters: (node: t.Node) => boolean = () => true): t.Node[] {
  const found: t.Node[] = [];
  const stack = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    found.push(node);
    if (node !== root && !enters(node)) continue;
    const first = stack.length;
    for (const key in node) {
      const value: unknown = node[key as keyof t.Node];
      if (typeof value !== "object" || NO_CODE.has(key)) continue;
      for (const child of Array.isArray(value) ? value : [value]) {
        if (!isNode(child)) continue;
        (child as LinkedNode)[PARENT] = node;
        stack.push(child);
      }
    }
    if (stack.length > first + 1) for (const child of stack.splice(first).reverse()) stack.push(child);
  }
  return found;
}

/** Known for the nodes that `nodesBelow` has listed. */
export function parentNode(node: LinkedNode): t.Node | undefined {
  return node[PARENT];
}

export function* ancestorNodes(node: t.Node): Generator<t.Node> {
  for (let parent = parentNode(node); parent; parent = parentNode(parent)) yield parent;
}

export function enclosingFunction(node: t.Node): t.Function | undefined {
  for (const ancestor of ancestorNodes(node)) if (isFunctionNode(ancestor)) return ancestor;
  return undefined;
}

function wrappedBy(node: t.Node): t.Node | null {
  switch (node.type) {
    case "TSAsExpression":
    case "TSSatisfiesExpression":
    case "TSNonNullExpression":
    case "TSTypeAssertion":
    case "TSInstantiationExpression":
    case "ParenthesizedExpression":
      return node.expression;
    default:
      return null;
  }
}

/** The expression inside any type assertions. */
export function withoutAssertions(node: t.Node): t.Node {
  const inner = wrappedBy(node);
  return inner ? withoutAssertions(inner) : node;
}

/** The expression with the type assertions around it. */
export function withAssertions(node: t.Node): t.Node {
  const parent = parentNode(node);
  return parent && wrappedBy(parent) === node ? withAssertions(parent) : node;
}

/** The name of a property, a key or a JSX attribute. Null if it is computed at run time. */
export function propertyName(key: t.Node, isComputed = false): string | null {
  if (key.type === "StringLiteral" || key.type === "NumericLiteral") return String(key.value);
  if (key.type === "PrivateName") return `#${key.id.name}`;
  return (key.type === "Identifier" || key.type === "JSXIdentifier") && !isComputed ? key.name : null;
}

/** The last name in `a`, `a.b` or `a?.b`. */
export function lastName(expression: t.Node): string | null {
  const node = withoutAssertions(expression);
  return isMemberNode(node) ? propertyName(node.property, node.computed) : propertyName(node);
}

export interface MethodCall {
  readonly node: CallNode;
  readonly receiver: t.Node;
  readonly method: string;
  readonly args: readonly t.Node[];
}

export function asMethodCall(node: t.Node | undefined): MethodCall | null {
  if (!isCallNode(node)) return null;
  const callee = withoutAssertions(node.callee);
  const method = isMemberNode(callee) ? lastName(callee) : null;
  return isMemberNode(callee) && method !== null
    ? { node, receiver: callee.object, method, args: node.arguments }
    : null;
}

/** The call of a method on this expression, as in `expression.eq(…)`. */
export function methodCalledOn(expression: t.Node): MethodCall | null {
  const outer = withAssertions(expression);
  const member = parentNode(outer);
  if (!isMemberNode(member) || member.object !== outer) return null;
  const call = asMethodCall(parentNode(withAssertions(member)));
  return call?.receiver === outer ? call : null;
}

/** The name by which other code calls a function or constructs a class. */
export function functionName(node: t.Function | t.Class): string | null {
  if (node.type === "ClassMethod" && node.kind === "constructor") {
    const owner = [...ancestorNodes(node)][1];
    return owner?.type === "ClassDeclaration" || owner?.type === "ClassExpression" ? functionName(owner) : null;
  }
  if ("key" in node) return propertyName(node.key, node.computed);
  if ("id" in node && node.id) return node.id.name;
  let holder = parentNode(withAssertions(node));
  // A wrapper such as `useCallback(…)` or `cache(…)` stands between the function and its name.
  if (isCallNode(holder)) holder = parentNode(withAssertions(holder));
  if (holder?.type === "VariableDeclarator") return propertyName(holder.id);
  const isProperty = holder?.type === "ObjectProperty" || holder?.type === "ClassProperty";
  return holder && isProperty && "key" in holder ? propertyName(holder.key) : null;
}

/** The expressions that a function may return. */
export function returnedExpressions(node: t.Function): readonly t.Node[] {
  if (node.body.type !== "BlockStatement") return [node.body];
  const found =
    returned.get(node) ??
    nodesBelow(node.body, (inner) => !isFunctionNode(inner) && !inner.type.endsWith("Expression")).flatMap((inner) =>
      inner.type === "ReturnStatement" && inner.argument ? [inner.argument] : [],
    );
  returned.set(node, found);
  return found;
}
