/** Reads the methods that follow a query's verb: its filters, its ordering and its `.select()`. */

import type * as t from "@babel/types";
import { DYNAMIC, payloadOf, type ReaderContext, sentValueOf } from "./arguments";
import { declarationOf, referencesTo } from "./scopes";
import { ALL_COLUMNS, columnIn, parseSelectList, SOME_COLUMNS } from "./select-list";
import { type MethodCall, methodCalledOn, parentNode, withAssertions } from "./syntax";
import type { CallFilter, SelectList, TableCall } from "./types";
import { mergedObject, soleString } from "./values";

interface ChainLink extends MethodCall {
  /** Whether it is applied to a variable that holds the query, and so perhaps only sometimes. */
  readonly isOptional: boolean;
}

const COLUMN_FILTERS = new Set(
  `gt gte lt lte like ilike likeAllOf likeAnyOf ilikeAllOf ilikeAnyOf regexMatch regexIMatch isDistinct notIn contains
  containedBy rangeGt rangeGte rangeLt rangeLte rangeAdjacent overlaps textSearch not filter`.split(/\s+/),
);
const ENDS_CHAIN = new Set(["then", "catch", "finally"]);

/** The chained calls after `start`, and the last node of the expression that they form. */
export function chainAfter(start: t.Node): { readonly calls: MethodCall[]; readonly end: t.Node } {
  const calls: MethodCall[] = [];
  for (let call = methodCalledOn(start); call && !ENDS_CHAIN.has(call.method); call = methodCalledOn(call.node))
    calls.push(call);
  return { calls, end: calls.at(-1)?.node ?? start };
}

/** `isSent` is true if the expression is awaited as it stands, so that no other code can add to it. */
function linksAfter({ modules }: ReaderContext, verb: t.Node): { links: ChainLink[]; isSent: boolean } {
  const { calls, end } = chainAfter(verb);
  const links = calls.map((call) => ({ ...call, isOptional: false }));
  const holder = parentNode(withAssertions(end));
  const variable = holder?.type === "VariableDeclarator" ? holder.id : null;
  const declaration = variable?.type === "Identifier" ? declarationOf(variable.name, variable) : undefined;
  const later = (declaration ? referencesTo(declaration, modules.of(verb)) : []).flatMap(
    (one) => chainAfter(one).calls,
  );
  return {
    links: [...links, ...later.map((call) => ({ ...call, isOptional: true }))],
    isSent: holder?.type === "AwaitExpression" || methodCalledOn(end) !== null,
  };
}

function selectListOf({ local }: ReaderContext, argument: t.Node | undefined): SelectList {
  if (!argument) return ALL_COLUMNS;
  const text = soleString(local.evaluate(argument));
  return text === null ? SOME_COLUMNS : parseSelectList(text);
}

/** Null for a filter that names no column of the table itself. */
function filtersOf(context: ReaderContext, { method, args, isOptional }: ChainLink): CallFilter[] | null {
  const { local } = context;
  if (method === "match") {
    const { fields, isOpen } = payloadOf(context, args[0]);
    const filters = fields.map((field) => ({
      ...field,
      operator: "eq" as const,
      isOptional: isOptional || field.isOptional,
    }));
    return isOpen ? null : filters;
  }
  const isEquality = ["eq", "is", "in", "neq"].includes(method);
  if (!isEquality && !COLUMN_FILTERS.has(method)) return method === "or" ? null : [];
  const path = soleString(local.evaluate(args[0]));
  // `author.name` filters an embedded table.
  if (path === null || /^[^>]*\./.test(path)) return null;
  const name = columnIn(path);
  if (!isEquality || path.includes("->")) return [{ name, operator: "other", value: DYNAMIC, isOptional }];
  const given = local.evaluate(args[1]);
  const values =
    method === "in" ? given.flatMap((value) => (value.kind === "array" ? value.elements() : value)) : given;
  const value = sentValueOf(context, values, args[1]);
  // Only `is` compares with NULL, and it takes the word as a string too.
  const isOdd =
    value.kind === "literal" && value.values.some((one) => (method === "is" ? typeof one === "string" : one === null));
  return [{ name, operator: method === "neq" ? "neq" : "eq", value: isOdd ? DYNAMIC : value, isOptional }];
}

export function readQueryChain(
  context: ReaderContext,
  verb: MethodCall,
): Pick<TableCall, "select" | "filters" | "hasOtherFilters" | "order"> {
  const { links, isSent } = linksAfter(context, verb.node);
  const selecting =
    verb.method === "select" ? verb : links.find(({ method, isOptional }) => method === "select" && !isOptional);
  const filters = links.map((link) => filtersOf(context, link));
  const order = links.flatMap(({ method, args, isOptional }) => {
    const { properties, isOpen } = mergedObject(context.local.evaluate(args[1]));
    const isOwn = !isOpen && !properties.has("referencedTable") && !properties.has("foreignTable");
    const column = method === "order" && isOwn && !isOptional ? soleString(context.local.evaluate(args[0])) : null;
    return column === null || /[(,]/.test(column) ? [] : [columnIn(column)];
  });
  return {
    select: selecting ? selectListOf(context, selecting.args[0]) : null,
    filters: filters.flatMap((some) => some ?? []),
    hasOtherFilters: !isSent || filters.includes(null),
    order,
  };
}
