/**
 * An abstract interpreter for the expressions in a call. It follows constants, imports, properties and the app's own
 * functions, and ignores control flow: a variable may have any value that is ever assigned to it.
 */

import type * as t from "@babel/types";
import { getOrCreate } from "../../core/collections";
import { clientMadeBy } from "./clients";
import { type AppModules, type Invocation, invokedBy } from "./modules";
import { withMutations } from "./mutations";
import { declarationOf, importedNode, type PatternStep, referencesTo, type ScriptDeclaration } from "./scopes";
import {
  ancestorNodes,
  asMethodCall,
  functionName,
  isFunctionNode,
  isMemberNode,
  lastName,
  nodesBelow,
  parentNode,
  propertyName,
  returnedExpressions,
  withAssertions,
} from "./syntax";
import {
  EMPTY_OBJECT,
  isNullish,
  type JsObject,
  type JsValue,
  mergedObject,
  objectWith,
  type ScriptFrame,
  soleString,
  spreadObject,
  stringsIn,
  truthiness,
  UNDEFINED_VALUE,
  UNKNOWN_VALUE,
} from "./values";

type Values = readonly JsValue[];
type Frame = ScriptFrame | null;

/** Limits on the work for one expression. Past them its value is unknown. */
const MAX_STEPS = 3_000;
const MAX_DEPTH = 100;
const MAX_VALUES = 64;
const MAX_CALLERS = 12;

/** Wrappers that return their first argument, and those that return what it returns. */
const RETURNS_ARGUMENT = new Set(["useCallback", "cache", "freeze", "markRaw", "resolve", "structuredClone"]);
const CALLS_ARGUMENT = new Set(["useMemo"]);
const KEEPS_ELEMENTS = new Set(["filter", "slice", "sort", "reverse"]);
const PASSES_ELEMENTS = new Set(["map", "forEach", "flatMap", "filter"]);
const READS_SETTING = /env|config|secret|setting/i;
/** Other libraries whose queries also start with `.from(name)`. */
const OTHER_QUERY_BUILDER = /^(npm:)?(knex|kysely|drizzle-orm|typeorm|squel|slonik|objection|rxjs)\b/;

export class JsEvaluator {
  private readonly known = new Map<ScriptDeclaration, Values>();
  private readonly active = new Set<ScriptDeclaration>();
  private readonly callers = new Map<t.Function, readonly Invocation[]>();
  private readonly members = new Map<t.Class, readonly t.Node[]>();
  private depth = 0;
  private steps = 0;

  /**
   * With `local`, a parameter has the values that the function's callers pass, and `local` finds those callers. Some
   * may be missed, so without it a parameter is unknown.
   */
  constructor(
    private readonly modules: AppModules,
    private readonly local: JsEvaluator | null = null,
  ) {}

  evaluate(node: t.Node | null | undefined, frame: Frame = null): Values {
    if (!node) return UNDEFINED_VALUE;
    if (this.depth === 0) this.steps = 0;
    if (++this.steps > MAX_STEPS || this.depth > MAX_DEPTH) return UNKNOWN_VALUE;
    this.depth++;
    try {
      const values = [...new Set(this.valuesOf(node, frame))];
      return values.length > MAX_VALUES ? [...values.slice(0, MAX_VALUES), ...UNKNOWN_VALUE] : values;
    } finally {
      this.depth--;
    }
  }

  private valuesOf(node: t.Node, frame: Frame): Values {
    if (isFunctionNode(node)) return [{ kind: "function", node, frame }];
    switch (node.type) {
      case "StringLiteral":
      case "NumericLiteral":
      case "BooleanLiteral":
        return [{ kind: "literal", value: node.value }];
      case "NullLiteral":
        return [{ kind: "literal", value: null }];
      case "TemplateLiteral":
        return this.concatenated(
          node.quasis.flatMap(({ value }, at) => [value.cooked ?? "", ...node.expressions.slice(at, at + 1)]),
          frame,
        );
      case "BinaryExpression":
        return node.operator === "+" ? this.sum(node, frame) : UNKNOWN_VALUE;
      case "TSAsExpression":
      case "TSSatisfiesExpression":
      case "TSNonNullExpression":
      case "TSTypeAssertion":
      case "TSInstantiationExpression":
      case "JSXExpressionContainer":
        return this.evaluate(node.expression, frame);
      case "AwaitExpression":
        return this.evaluate(node.argument, frame);
      case "AssignmentExpression":
        return ["=", "??=", "||="].includes(node.operator) ? this.evaluate(node.right, frame) : UNKNOWN_VALUE;
      case "ConditionalExpression": {
        const test = truthiness(this.evaluate(node.test, frame));
        const branches = test === null ? [node.consequent, node.alternate] : [test ? node.consequent : node.alternate];
        return branches.flatMap((branch) => this.evaluate(branch, frame));
      }
      case "LogicalExpression":
        return this.logical(node, frame);
      case "Identifier":
      case "JSXIdentifier":
        return this.variable(node, frame);
      case "MetaProperty":
        return [{ kind: "external", path: ["import.meta"] }];
      case "MemberExpression":
      case "OptionalMemberExpression": {
        const keys = node.computed ? stringsIn(this.evaluate(node.property, frame)) : null;
        const names = keys ? [...keys.strings, ...(keys.isPartial ? [null] : [])] : [propertyName(node.property)];
        const objects = this.evaluate(node.object, frame);
        return names.flatMap((name) => objects.flatMap((object) => this.property(object, name)));
      }
      case "ObjectExpression":
      case "JSXOpeningElement":
      case "TSEnumDeclaration":
        return [this.object(node, frame)];
      case "ArrayExpression": {
        const elementsOf = (element: t.Node | null): Values =>
          element?.type === "SpreadElement"
            ? this.elements(this.evaluate(element.argument, frame))
            : this.evaluate(element, frame);
        return [{ kind: "array", elements: () => node.elements.flatMap(elementsOf) }];
      }
      case "ClassDeclaration":
      case "ClassExpression":
        return [{ kind: "class", node }];
      case "ThisExpression": {
        const owner = [...ancestorNodes(node)].find(
          (outer) => outer.type === "ClassBody" || outer.type === "ObjectMethod",
        );
        return owner ? this.evaluate(parentNode(owner), frame) : UNKNOWN_VALUE;
      }
      case "Program":
        return [{ kind: "module", file: this.modules.of(node).file.name }];
      case "CallExpression":
      case "OptionalCallExpression":
      case "NewExpression":
        return this.call(node, frame);
      default:
        return UNKNOWN_VALUE;
    }
  }

  private logical({ operator, left, right }: t.LogicalExpression, frame: Frame): Values {
    const lefts = this.evaluate(left, frame);
    // The left side of `test && { key }` only decides whether the object is there.
    if (operator === "&&") {
      const test = truthiness(lefts);
      const falsy: Values = [false, null, 0, ""].map((value) => ({ kind: "literal", value }));
      return test === false ? lefts : [...this.evaluate(right, frame), ...(test ? [] : [...falsy, ...UNDEFINED_VALUE])];
    }
    const kept = lefts.filter((value) => (operator === "??" ? !isNullish(value) : truthiness([value]) !== false));
    const isSettled = kept.length === lefts.length && kept.every((value) => truthiness([value]) !== null);
    return isSettled ? kept : [...kept, ...this.evaluate(right, frame)];
  }

  private sum({ left, right }: t.BinaryExpression, frame: Frame): Values {
    const isText = (side: t.Node): boolean =>
      this.evaluate(side, frame).every(
        (value) => value.kind === "template" || (value.kind === "literal" && typeof value.value === "string"),
      );
    return isText(right) || isText(left) ? this.concatenated([left, right], frame) : UNKNOWN_VALUE;
  }

  private concatenated(parts: readonly (string | t.Node)[], frame: Frame): Values {
    let choices: (string | t.Node)[][] = [[]];
    for (const part of parts) {
      const values = typeof part === "string" ? [] : this.evaluate(part, frame);
      const isKnown = values.every(({ kind }) => kind === "literal" || kind === "template");
      const endings =
        values.length > 0 && isKnown && values.length * choices.length <= MAX_VALUES
          ? values.map((value) =>
              value.kind === "template" ? value.pieces : [String("value" in value && value.value)],
            )
          : [[part]];
      choices = choices.flatMap((pieces) => endings.map((ending) => [...pieces, ...ending]));
    }
    return choices.map((pieces) =>
      pieces.every((piece) => typeof piece === "string")
        ? { kind: "literal", value: pieces.join("") }
        : { kind: "template", pieces },
    );
  }

  private object(node: t.ObjectExpression | t.JSXOpeningElement | t.TSEnumDeclaration, frame: Frame): JsObject {
    const entries = "properties" in node ? node.properties : "attributes" in node ? node.attributes : node.members;
    let object = EMPTY_OBJECT;
    for (const entry of entries) {
      if ("argument" in entry) {
        object = spreadObject(object, mergedObject(this.evaluate(entry.argument, frame)));
        continue;
      }
      const [name, value] = this.entry(entry, frame);
      const values = (): Values => (value ? this.evaluate(value, frame) : UNKNOWN_VALUE);
      object = spreadObject(object, objectWith(name, { values, isOptional: false, node: value ?? null }));
    }
    return object;
  }

  private entry(
    entry: t.ObjectProperty | t.ObjectMethod | t.JSXAttribute | t.TSEnumMember,
    frame: Frame,
  ): [name: string | null, value: t.Node | null | undefined] {
    if (entry.type === "JSXAttribute") return [propertyName(entry.name), entry.value];
    if (entry.type === "TSEnumMember") return [propertyName(entry.id), entry.initializer];
    const name = entry.computed ? soleString(this.evaluate(entry.key, frame)) : propertyName(entry.key);
    return [name, entry.type === "ObjectMethod" ? entry : entry.value];
  }

  /** `name` is null for a key that is computed at run time. */
  private property(value: JsValue, name: string | null): Values {
    if (name === "storage" && ["client", "unknown", "external"].includes(value.kind))
      return [{ kind: "storage", client: value.kind === "client" ? value : null }];
    switch (value.kind) {
      case "object": {
        const rest = value.isOpen ? UNKNOWN_VALUE : UNDEFINED_VALUE;
        if (name === null) return [...[...value.properties.values()].flatMap(({ values }) => values()), ...rest];
        const property = value.properties.get(name);
        return property ? [...property.values(), ...(property.isOptional ? UNDEFINED_VALUE : [])] : rest;
      }
      case "array":
        return name === null || /^\d+$/.test(name) ? [...value.elements(), ...UNDEFINED_VALUE] : UNKNOWN_VALUE;
      case "class":
        return name === null ? UNKNOWN_VALUE : this.member(value.node, name);
      case "module":
        return this.imported(value.file, `./${value.file.split("/").at(-1)}`, name ?? "");
      case "external":
        return name === null ? UNKNOWN_VALUE : [{ kind: "external", path: [...value.path, name] }];
      default:
        return isNullish(value) ? UNDEFINED_VALUE : UNKNOWN_VALUE;
    }
  }

  private elements(values: Values): Values {
    return values.flatMap((value) => (value.kind === "array" ? value.elements() : UNKNOWN_VALUE));
  }

  /** A class's method, or whatever its code stores in a field. */
  private member(owner: t.Class, name: string): Values {
    const values = getOrCreate(this.members, owner, () => membersOf(owner)).flatMap((node): Values => {
      if (node.type === "AssignmentExpression")
        return isMemberNode(node.left) && lastName(node.left) === name ? this.evaluate(node) : [];
      if (node.type === "TSParameterProperty")
        return propertyName(node.parameter) === name ? this.evaluate(node.parameter) : [];
      if (parentNode(node) !== owner.body || !("key" in node) || propertyName(node.key) !== name) return [];
      if (!isFunctionNode(node)) return "value" in node && node.value ? this.evaluate(node.value) : [];
      const isGetter = "kind" in node && node.kind === "get";
      return isGetter ? returnedExpressions(node).flatMap((result) => this.evaluate(result)) : this.evaluate(node);
    });
    if (values.length > 0) return values;
    return owner.superClass
      ? this.evaluate(owner.superClass).flatMap((base) => this.property(base, name))
      : UNKNOWN_VALUE;
  }

  private imported(importer: string, specifier: string, name: string): Values {
    const node = importedNode(this.modules, importer, specifier, name);
    return node ? this.evaluate(node) : [{ kind: "external", path: name === "*" ? [specifier] : [specifier, name] }];
  }

  private variable(id: t.Identifier | t.JSXIdentifier, frame: Frame): Values {
    const declaration = declarationOf(id.name, id);
    if (!declaration) return id.name === "undefined" ? UNDEFINED_VALUE : [{ kind: "external", path: [id.name] }];
    const known = frame ? undefined : this.known.get(declaration);
    if (known) return known;
    if (this.active.has(declaration)) return UNKNOWN_VALUE;
    this.active.add(declaration);
    try {
      const initial = declaration.steps.reduce(
        (values, step) => this.destructured(values, step, frame),
        this.initialValues(declaration, frame),
      );
      const references = referencesTo(declaration, this.modules.of(declaration.id));
      const values = withMutations(initial, references, (node) => this.evaluate(node, frame));
      if (!frame && this.steps <= MAX_STEPS) this.known.set(declaration, values);
      return values;
    } finally {
      this.active.delete(declaration);
    }
  }

  private initialValues({ id, origin }: ScriptDeclaration, frame: Frame): Values {
    switch (origin.kind) {
      case "value": {
        // Svelte's `export let name = …` is a prop, whose initialiser is only a default.
        const isProp = [...ancestorNodes(id)][2]?.type === "ExportNamedDeclaration" && isLet([...ancestorNodes(id)][1]);
        return [...this.evaluate(origin.node, frame), ...(isProp ? UNKNOWN_VALUE : [])];
      }
      case "element":
        return this.elements(this.evaluate(origin.of, frame));
      case "import":
        return this.imported(this.modules.of(id).file.name, origin.specifier, origin.name);
      case "parameter":
        return this.parameter(origin.of, origin.position, frame);
      default:
        return UNKNOWN_VALUE;
    }
  }

  private destructured(values: Values, step: PatternStep, frame: Frame): Values {
    if (step.kind === "rest") return UNKNOWN_VALUE;
    if (step.kind === "property") return values.flatMap((value) => this.property(value, step.name));
    const given = values.filter((value) => value.kind !== "literal" || value.value !== undefined);
    const mayBeMissing = given.length < values.length || given.some(({ kind }) => kind === "unknown");
    return mayBeMissing ? [...given, ...this.evaluate(step.value, frame)] : given;
  }

  private parameter(callee: t.Function, position: number, frame: Frame): Values {
    for (let own = frame; own; own = own.outer) if (own.callee === callee) return own.argument(position);
    const iteration = asMethodCall(parentNode(withAssertions(callee)));
    if (iteration && PASSES_ELEMENTS.has(iteration.method))
      return position === 0 ? this.elements(this.evaluate(iteration.receiver, frame)) : UNKNOWN_VALUE;
    const callers = this.local?.callersOf(callee) ?? [];
    const passed = callers.slice(0, MAX_CALLERS).flatMap((caller) => this.argumentsOf(caller, null)(position));
    return callers.length === 0 || callers.length > MAX_CALLERS ? [...passed, ...UNKNOWN_VALUE] : passed;
  }

  private callersOf(callee: t.Function): readonly Invocation[] {
    const known = this.callers.get(callee);
    if (known) return known;
    const name = functionName(callee) ?? "";
    const isCallee = (value: JsValue): boolean =>
      "node" in value && (value.node === callee || value.node.body === parentNode(callee));
    const found: Invocation[] = [];
    for (const file of this.modules.filesInvoking(name)) {
      const invocations = this.modules.named(file)?.invocations.get(name) ?? [];
      found.push(...invocations.filter((invocation) => this.evaluate(invokedBy(invocation)).some(isCallee)));
      if (found.length > MAX_CALLERS) break;
    }
    this.callers.set(callee, found);
    return found;
  }

  private argumentsOf(invocation: Invocation, frame: Frame): ScriptFrame["argument"] {
    const nodes: readonly t.Node[] = invocation.type === "JSXOpeningElement" ? [invocation] : invocation.arguments;
    return (position) =>
      nodes.slice(0, position + 1).some(({ type }) => type === "SpreadElement")
        ? UNKNOWN_VALUE
        : this.evaluate(nodes[position], frame);
  }

  private call(node: t.CallExpression | t.OptionalCallExpression | t.NewExpression, frame: Frame): Values {
    const argument = this.argumentsOf(node, frame);
    const name = lastName(node.callee) ?? "";
    if (node.callee.type === "Import" || name === "require") {
      const specifier = soleString(argument(0));
      return specifier === null ? UNKNOWN_VALUE : this.imported(this.modules.of(node).file.name, specifier, "*");
    }
    // A lookup by a constant name, such as `Deno.env.get("KEY")` or `getEnv("KEY")`, is the same as `process.env.KEY`.
    const constant = node.arguments.find((one) => one.type === "StringLiteral");
    if (
      constant &&
      /^[A-Z][A-Z\d_]+$/.test(constant.value) &&
      READS_SETTING.test(this.modules.sourceOf(node.callee).slice(-40))
    )
      return [{ kind: "external", path: ["env", constant.value] }];
    const method = asMethodCall(node);
    const results = (receiver: JsValue): Values =>
      this.builtInResult(receiver, name, node, frame) ??
      this.property(receiver, name).flatMap((callee) => this.result(callee, argument));
    return method
      ? this.evaluate(method.receiver, frame).flatMap(results)
      : this.evaluate(node.callee, frame).flatMap((callee) => this.result(callee, argument));
  }

  /** The methods of supabase-js and of arrays that the reader knows. */
  private builtInResult(receiver: JsValue, method: string, call: Invocation, frame: Frame): Values | null {
    const argument = this.argumentsOf(call, frame);
    if (receiver.kind === "array") {
      if (KEEPS_ELEMENTS.has(method)) return [receiver];
      const mapped = (): Values => argument(0).flatMap((callee) => this.result(callee, null));
      return method === "map" ? [{ kind: "array", elements: mapped }] : UNKNOWN_VALUE;
    }
    if (receiver.kind === "storage")
      return method === "from" ? [{ kind: "bucket", client: receiver.client, from: call, frame }] : UNKNOWN_VALUE;
    const client = receiver.kind === "client" ? receiver : null;
    const isUntraced =
      receiver.kind === "unknown" ||
      (receiver.kind === "external" && !OTHER_QUERY_BUILDER.test(receiver.path[0] ?? ""));
    if (!client && !isUntraced) return null;
    // `Array.from` and `Buffer.from` are methods of capitalised globals.
    if (method === "from" && receiver.kind === "external" && /^[A-Z]/.test(receiver.path[0] ?? "")) return null;
    if (method === "from") return [{ kind: "table", client, from: call, frame }];
    if (method === "schema")
      return [{ kind: "client", key: client?.key ?? "unknown", schema: soleString(argument(0)) }];
    return method === "map"
      ? [{ kind: "array", elements: () => argument(0).flatMap((one) => this.result(one, null)) }]
      : null;
  }

  /** With no `argument`, the parameters are left to `parameter`, as for the callback of a `map`. */
  private result(callee: JsValue, argument: ScriptFrame["argument"] | null): Values {
    if (callee.kind === "class") return [callee];
    if (callee.kind === "function") {
      const frame = argument ? { callee: callee.node, argument, outer: callee.frame } : callee.frame;
      const results = returnedExpressions(callee.node).flatMap((result) => this.evaluate(result, frame));
      return results.length > 0 ? results : UNDEFINED_VALUE;
    }
    if (callee.kind !== "external" || !argument) return UNKNOWN_VALUE;
    const { path } = callee;
    const name = path.at(-1) ?? "";
    const client = clientMadeBy(path, argument);
    if (client) return [client];
    if (OTHER_QUERY_BUILDER.test(path[0] ?? "")) return [callee];
    if (RETURNS_ARGUMENT.has(name) && !path.includes("path")) return argument(0);
    if (CALLS_ARGUMENT.has(name)) return argument(0).flatMap((inner) => this.result(inner, null));
    if (name === "useState") {
      const initial = (): Values =>
        argument(0).flatMap((value) => (value.kind === "function" ? this.result(value, null) : value));
      // State changes, so only a client is taken from its initial value.
      return [
        { kind: "array", elements: () => [...initial().filter(({ kind }) => kind === "client"), ...UNKNOWN_VALUE] },
      ];
    }
    return UNKNOWN_VALUE;
  }
}

/** The nodes that may give a class's member its value. */
function membersOf({ body }: t.Class): t.Node[] {
  return nodesBelow(body).filter(
    (node) => parentNode(node) === body || node.type === "AssignmentExpression" || node.type === "TSParameterProperty",
  );
}

function isLet(node: t.Node | undefined): boolean {
  return node?.type === "VariableDeclaration" && node.kind === "let";
}
