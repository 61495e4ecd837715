/** The statements that PL/pgSQL is sure to reject, because a name in them is both a variable and a column. */

import { quoteIdent } from "../../../core/sql/quote";
import type { Lowered } from "../frame";
import { visitNodes } from "../node-tree";
import { PARAM } from "../references";
import { type BodyToken, isOneOf, type Tokens } from "../tokens";
import type { Variables } from "./variables";

export const isOperator = (token: BodyToken | undefined): boolean =>
  token?.kind === "symbol" && /^[-+/<>=~!@#%^&|?]$/.test(token.value);

/**
 * Compiling prefers a column to a variable. So a variable that stands where only an expression can, and that the tree
 * never uses, was taken for a column there. Other places, such as the target of a SET, are no clash.
 */
export function ambiguousName(tokens: Tokens, { node, parameters }: Lowered, variables: Variables): string | null {
  if (!node || !parameters) return null;
  const [used, columns] = [new Set<string | undefined>(), new Set<string>()];
  visitNodes(node, (part) => {
    if (part.tag === "PARAM" && part.number("paramkind") === PARAM.external)
      used.add(parameters[part.number("paramid") - 1]);
    if (part.tag === "RANGETBLENTRY") for (const name of part.child("eref").strings("colnames")) columns.add(name);
  });
  const clash = tokens.find(({ kind, value }, index) => {
    const isName = kind === "name" || (kind === "word" && quoteIdent(value) === value);
    if (!isName || !columns.has(value) || used.has(value) || !variables.find(value)) return false;
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    if (isOneOf(after, "(", ".") || after?.kind === "string") return false;
    return isOperator(before) || isOneOf(before, "where", "and", "or") || isConflictTarget(tokens, index);
  });
  return clash?.value ?? null;
}

function isConflictTarget(tokens: Tokens, index: number): boolean {
  let at = index - 1;
  while (isOneOf(tokens[at], ",")) at -= 2;
  return isOneOf(tokens[at], "(") && isOneOf(tokens[at - 1], "conflict") && isOneOf(tokens[at - 2], "on");
}
