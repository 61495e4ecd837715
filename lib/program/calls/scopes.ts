/** Lexical scoping: from a name to the declaration that binds it, in its own module or through imports. */

import type * as t from "@babel/types";
import { getOrCreate } from "../../core/collections";
import type { AppModule, AppModules } from "./modules";
import { isFunctionNode, isMemberNode, nodesBelow, parentNode, propertyName } from "./syntax";

/** How a pattern takes a value apart, from the outside in. */
export type PatternStep =
  | { readonly kind: "property"; readonly name: string | null }
  | { readonly kind: "default"; readonly value: t.Node }
  | { readonly kind: "rest" };

export interface ScriptDeclaration {
  /** The identifier that is declared. */
  readonly id: t.Identifier;
  readonly origin: /** A variable's initialiser, or a function, class or enum. Null for `let x;`. */
    | { readonly kind: "value"; readonly node: t.Node | null }
    | { readonly kind: "element"; readonly of: t.Node }
    | { readonly kind: "parameter"; readonly of: t.Function; readonly position: number }
    /** `name` is `*` for a namespace import. */
    | { readonly kind: "import"; readonly specifier: string; readonly name: string }
    | { readonly kind: "unknown" };
  readonly steps: readonly PatternStep[];
}

const SCOPES = new Set([
  "Program",
  "BlockStatement",
  "SwitchStatement",
  "CatchClause",
  "ForStatement",
  "ForOfStatement",
  "ForInStatement",
]);

const scopes = new WeakMap<t.Node, Map<string, ScriptDeclaration>>();
const references = new WeakMap<ScriptDeclaration, readonly t.Identifier[]>();
const imports = new WeakMap<AppModules, Map<string, t.Node | null>>();

/** Undefined for a global. */
export function declarationOf(name: string, from: t.Node): ScriptDeclaration | undefined {
  for (let scope: t.Node | undefined = from; scope; scope = parentNode(scope)) {
    if (!SCOPES.has(scope.type) && !isFunctionNode(scope)) continue;
    const declared = scopes.get(scope) ?? declaredBy(scope);
    scopes.set(scope, declared);
    const found = declared.get(name);
    if (found) return found;
  }
  return undefined;
}

/** The other mentions of a declared name in its module. */
export function referencesTo(declaration: ScriptDeclaration, module: AppModule): readonly t.Identifier[] {
  const { id } = declaration;
  const found =
    references.get(declaration) ??
    (module.identifiers.get(id.name) ?? []).filter(
      (other) => other.start !== id.start && isReference(other) && declarationOf(id.name, other) === declaration,
    );
  references.set(declaration, found);
  return found;
}

/** Whether an identifier names a variable, and not a property. */
export function isReference(id: t.Identifier): boolean {
  const parent = parentNode(id);
  if (isMemberNode(parent)) return parent.object === id || parent.computed;
  return !(parent && "key" in parent && parent.key === id && !("computed" in parent && parent.computed));
}

function declaredBy(scope: t.Node): Map<string, ScriptDeclaration> {
  const declared = new Map<string, ScriptDeclaration>();
  const bind = (
    pattern: t.Node | null,
    origin: ScriptDeclaration["origin"],
    steps: readonly PatternStep[] = [],
  ): void => {
    const into = (inner: t.Node | null, step: PatternStep): void => bind(inner, origin, [...steps, step]);
    if (pattern?.type === "Identifier") getOrCreate(declared, pattern.name, () => ({ id: pattern, origin, steps }));
    else if (pattern?.type === "TSParameterProperty") bind(pattern.parameter, origin, steps);
    else if (pattern?.type === "AssignmentPattern") into(pattern.left, { kind: "default", value: pattern.right });
    else if (pattern?.type === "RestElement") into(pattern.argument, { kind: "rest" });
    else if (pattern?.type === "ArrayPattern")
      for (const [index, element] of pattern.elements.entries()) into(element, { kind: "property", name: `${index}` });
    else if (pattern?.type === "ObjectPattern") {
      for (const property of pattern.properties) {
        if (property.type === "RestElement") bind(property, origin, steps);
        else into(property.value, { kind: "property", name: propertyName(property.key, property.computed) });
      }
    }
  };
  const declare = (statement: t.Node | null | undefined): void => {
    switch (statement?.type) {
      case "VariableDeclaration":
        for (const { id, init } of statement.declarations) bind(id, { kind: "value", node: init ?? null });
        break;
      case "FunctionDeclaration":
      case "ClassDeclaration":
      case "TSEnumDeclaration":
        bind(statement.id ?? null, { kind: "value", node: statement });
        break;
      case "ExportNamedDeclaration":
      case "ExportDefaultDeclaration":
        declare(statement.declaration);
        break;
      case "ImportDeclaration":
        for (const specifier of statement.specifiers)
          bind(specifier.local, { kind: "import", specifier: statement.source.value, name: importedName(specifier) });
        break;
    }
  };
  if (isFunctionNode(scope))
    for (const [position, parameter] of scope.params.entries())
      bind(parameter, { kind: "parameter", of: scope, position });
  else if (scope.type === "Program" || scope.type === "BlockStatement") scope.body.forEach(declare);
  else if (scope.type === "SwitchStatement") scope.cases.flatMap(({ consequent }) => consequent).forEach(declare);
  else if (scope.type === "ForStatement") declare(scope.init);
  else if (scope.type === "CatchClause") bind(scope.param ?? null, { kind: "unknown" });
  else if ((scope.type === "ForOfStatement" || scope.type === "ForInStatement") && "declarations" in scope.left) {
    const origin = scope.type === "ForOfStatement" ? ({ kind: "element", of: scope.right } as const) : null;
    for (const { id } of scope.left.declarations) bind(id, origin ?? { kind: "unknown" });
  }
  return declared;
}

function importedName(specifier: t.ImportDeclaration["specifiers"][number]): string {
  if (specifier.type === "ImportSpecifier") return propertyName(specifier.imported) ?? "";
  return specifier.type === "ImportDefaultSpecifier" ? "default" : "*";
}

/** The node that an import stands for: an expression, a declaration's identifier, or for `*` a whole program. */
export function importedNode(modules: AppModules, importer: string, specifier: string, name: string): t.Node | null {
  const find = (from: string, wanted: string, exported: string, seen: Set<string>): t.Node | null => {
    const direct = modules.paths.resolve(wanted, from);
    const text = modules.textOf(direct ?? "");
    // A barrel file re-exports hundreds of modules, and most need not be parsed.
    if (direct && !["*", "default"].includes(exported) && !text.includes(exported) && !/export\s*\*/.test(text))
      return null;
    const declares = new RegExp(`\\bexport\\s+(?:async\\s+)?\\w+\\s+${exported.replace(/\W/g, "\\$&")}\\b`);
    const file =
      direct ?? modules.paths.inWorkspacePackage(wanted, from).find((other) => declares.test(modules.textOf(other)));
    const module = modules.named(file);
    if (!module || seen.has(`${file} ${exported}`)) return null;
    seen.add(`${file} ${exported}`);
    if (exported === "*") return module.program;
    return exportedNode(module, exported, (source, local) => find(module.file.name, source, local, seen));
  };
  const known = imports.get(modules) ?? new Map<string, t.Node | null>();
  imports.set(modules, known);
  const key = JSON.stringify([modules.paths.resolve(specifier, importer) ?? specifier, name]);
  return getOrCreate(known, key, () => find(importer, specifier, name, new Set()));
}

function exportedNode(
  { program }: AppModule,
  name: string,
  reexported: (specifier: string, name: string) => t.Node | null,
): t.Node | null {
  for (const statement of program.body) {
    if (statement.type === "ExportDefaultDeclaration" && name === "default") return statement.declaration;
    if (statement.type !== "ExportNamedDeclaration") continue;
    const specifier = statement.specifiers.find(({ exported }) => propertyName(exported) === name);
    const local = specifier?.type === "ExportSpecifier" ? specifier.local : null;
    if (specifier) return statement.source ? reexported(statement.source.value, local?.name ?? "*") : local;
  }
  // A top-level name that isn't listed as an export also serves `module.exports = { name }`.
  const own = declarationOf(name, program);
  if (own && own.origin.kind !== "import") return own.id;
  for (const statement of program.body) {
    const found = statement.type === "ExportAllDeclaration" && reexported(statement.source.value, name);
    if (found) return found;
  }
  return name === "default" ? commonJsExports(program) : null;
}

function commonJsExports(program: t.Program): t.Node | null {
  for (const node of nodesBelow(program, ({ type }) => type === "ExpressionStatement"))
    if (
      node.type === "AssignmentExpression" &&
      isMemberNode(node.left) &&
      propertyName(node.left.property) === "exports"
    )
      return node.right;
  return null;
}
