import type { Node } from "@pgsql/types";
import type { Catalog } from "../../schema/catalog/types";
import { type IntentError, shown, type TextSpan } from "./errors";
import { parseExpression } from "./expression";
import type { IniEntry } from "./ini";
import { type Fragment, findSites } from "./sites";

export const KEYWORDS: readonly string[] = ["owner", "public", "authenticated", "nobody"];

export interface RoleDefinition {
  readonly name: string;
  readonly parameters: readonly string[];
  /** Null after a reported error in the definition. */
  readonly body: Fragment | null;
}

export function readFragment(span: TextSpan | null, catalog: Catalog, problems: IntentError[]): Fragment | null {
  const expression = span && parseExpression(span, problems);
  return expression && findSites(expression, catalog, problems);
}

/** The entries of `[@roles]`, by name. */
export function readRoles(
  entries: readonly IniEntry[],
  catalog: Catalog,
  problems: IntentError[],
): Map<string, RoleDefinition> {
  const roles = new Map<string, RoleDefinition>();
  for (const { key, value } of entries) {
    const [name, ...parameters] = signature(key) ?? [];
    let body = readFragment(value, catalog, problems);
    const fail = (message: string): void => void problems.push({ at: key, message });
    if (name === undefined) {
      fail(
        `${shown(key.text)} can't name a role. Write a name that SQL doesn't reserve, such as \`admin\` or \`editor(org)\`.`,
      );
      continue;
    }
    const reserved = [name, ...parameters].find((word) => [...KEYWORDS, "old", "new"].includes(word));
    if (reserved !== undefined) fail(`${shown(reserved)} already has a meaning in rules. Choose another name.`);
    else if (roles.has(name)) fail(`The role ${shown(name)} is defined twice.`);
    else if (new Set(parameters).size < parameters.length) fail(`${shown(key.text)} has two parameters of one name.`);
    if (reserved === name || roles.has(name)) continue;
    if (reserved !== undefined || (body && comparesParameterWithItself(body, parameters, problems))) body = null;
    roles.set(name, { name, parameters, body });
  }
  return roles;
}

/** A role's name and parameters. The key is parsed as an SQL expression, which proves that rules can spell it. */
function signature(key: TextSpan): string[] | null {
  const root = /^[^"'.]*$/.test(key.text) ? parseExpression(key, [])?.root : undefined;
  if (root === undefined) return null;
  const call = "FuncCall" in root && root.FuncCall.funcformat === "COERCE_EXPLICIT_CALL" ? root.FuncCall : null;
  const nodes = call ? [{ ColumnRef: { fields: call.funcname } }, ...(call.args ?? [])] : [root];
  const names = nodes.map(bareName).filter((name) => name !== null);
  return names.length === nodes.length ? names : null;
}

function bareName(node: Node | undefined): string | null {
  const [field, more] = node && "ColumnRef" in node ? (node.ColumnRef.fields ?? []) : [];
  return field && !more && "String" in field ? (field.String.sval ?? null) : null;
}

/** `org_id = org_id` was meant to compare a column with the parameter. As written, it would permit every row. */
function comparesParameterWithItself(body: Fragment, parameters: readonly string[], problems: IntentError[]): boolean {
  const before = problems.length;
  const parameterAt = (index: number): string | null => {
    const site = body.sites.get(index);
    const [name, more] = site?.kind === "name" ? site.parts : [];
    return name && !more && !name.quoted && parameters.includes(name.value) ? name.value : null;
  };
  body.tokens.forEach((token, index) => {
    const name = parameterAt(index);
    if (name === null || body.tokens[index + 1]?.text !== "=" || parameterAt(index + 2) !== name) return;
    problems.push({
      at: token,
      message: `Both sides are the parameter ${shown(name)}. Qualify the column, or rename the parameter.`,
    });
  });
  return problems.length > before;
}
