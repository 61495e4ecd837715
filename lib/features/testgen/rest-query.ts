/** The part of PostgREST's query language that tests of access need. Anything else is refused, never skipped. */
import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { BadTest } from "./values";

export interface RestQuery {
  /** Null for all. */
  readonly columns: readonly string[] | null;
  /** Each is empty, or starts with a space. */
  readonly where: string;
  readonly paging: string;
  readonly conflictColumns: readonly string[] | null;
}

const OPERATORS = new Map(
  Object.entries({
    eq: "=",
    neq: "<>",
    gt: ">",
    gte: ">=",
    lt: "<",
    lte: "<=",
    like: "like",
    ilike: "ilike",
    cs: "@>",
    cd: "<@",
    ov: "&&",
  }),
);
const RESERVED = ["select", "order", "limit", "offset", "on_conflict", "columns", "and", "or"];

/** As PostgREST wants a column's name in a list or as a parameter. */
export function restName(name: string): string {
  return /^\w+$/.test(name) && !RESERVED.includes(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function readQuery(parameters: readonly (readonly [string, string])[]): RestQuery {
  const given = (name: string): string | undefined => parameters.findLast(([key]) => key === name)?.[1];
  const filters = parameters.filter(([key]) => !RESERVED.slice(0, -2).includes(key)).map(filterOf);
  const [select = "*", order, conflict] = [given("select"), given("order"), given("on_conflict")];
  const bounds = ["limit", "offset"].map((word) => {
    const amount = given(word);
    if (amount !== undefined && !/^\d+$/.test(amount)) throw new BadTest(`${word} must be a whole number.`);
    return amount === undefined ? "" : ` ${word} ${amount}`;
  });
  return {
    columns: select.trim() === "*" ? null : itemsOf(select).map(columnOf),
    where: filters.length > 0 ? ` where ${filters.join(" and ")}` : "",
    paging: [order === undefined ? "" : ` order by ${itemsOf(order).map(orderingOf).join(", ")}`, ...bounds].join(""),
    conflictColumns: conflict === undefined ? null : itemsOf(conflict).map(columnOf),
  };
}

function itemsOf(list: string): string[] {
  return (list.match(/(?:"(?:[^"\\]|\\.)*"|[^,])+/gs) ?? []).map((item) => item.trim());
}

function unquoted(item: string): string | undefined {
  return /^"(.*)"$/s.exec(item)?.[1]?.replace(/\\(.)/gs, "$1");
}

function columnOf(item: string): string {
  const name = unquoted(item) ?? (/[():!>*.]/.test(item) ? undefined : item);
  if (!name) throw new BadTest(`A test can name plain columns only, and not ${item}.`);
  return name;
}

function orderingOf(item: string): string {
  const [, column = "", direction = "", nulls] = /^(.*?)(?:\.(asc|desc))?(?:\.nulls(first|last))?$/s.exec(item) ?? [];
  return [quoteIdent(columnOf(column)), direction, nulls && `nulls ${nulls}`].filter(Boolean).join(" ");
}

function filterOf([key, text]: readonly [string, string]): string {
  const [, negation, operator = "", value = ""] = /^(not\.)?(\w+)\.(.*)$/s.exec(text) ?? [];
  const symbol = OPERATORS.get(operator);
  const list = operator === "in" ? /^\((.*)\)$/s.exec(value)?.[1] : undefined;
  const test = symbol
    ? `${symbol} ${quoteLiteral(operator.endsWith("like") ? value.replaceAll("*", "%") : value)}`
    : operator === "is" && /^(null|true|false)$/i.test(value)
      ? `is ${value.toLowerCase()}`
      : list
        ? `in (${itemsOf(list)
            .map((item) => quoteLiteral(unquoted(item) ?? item))
            .join(", ")})`
        : null;
  if (test === null || RESERVED.includes(key))
    throw new BadTest(`A test's filters are ${[...OPERATORS.keys()].join(", ")}, is and in, and not ${key}=${text}.`);
  return `${negation ? "not " : ""}${quoteIdent(columnOf(key))} ${test}`;
}
