import type { Alias, ColumnRef, FuncCall, Node, RangeVar, SelectStmt } from "@pgsql/types";
import { must } from "../../core/unreachable";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { IntentError } from "./errors";
import { argumentRanges, type Expression, type TokenRange } from "./expression";
import { columnNamesOf, type IntentIdentifier, lookUp, type Path, unknownTable } from "./names";
import type { Precedence } from "./sql";

export const SEARCH_PATH = ["public", "extensions"];

/** One entry of a FROM clause inside a rule. */
export interface FromEntry {
  readonly name: string;
  readonly columns: readonly string[];
  /** Whether the entry may have more columns than those listed. */
  readonly open: boolean;
  readonly relation: Relation | null;
}

export interface SelectScope {
  readonly bindings: readonly FromEntry[];
  /** The select's output names, where ORDER BY and GROUP BY may use them. */
  readonly outputs: readonly string[];
  readonly parent: SelectScope | null;
}

interface Use extends TokenRange {
  readonly scope: SelectScope | null;
  /** The lowest precedence that an expression can have here without parentheses. */
  readonly accepts: Precedence;
}

export type NameSite = Use & { readonly kind: "name"; readonly parts: readonly IntentIdentifier[] };
/** `args` is null for a form that only a function has, such as `count(*)` or named arguments. */
export type CallSite = Use & {
  readonly kind: "call";
  readonly path: Path;
  readonly args: readonly { readonly node: Node; readonly range: TokenRange }[] | null;
};
/** A table in FROM, with its alias if it has one. `name` covers the tokens of the table's name. */
export type TableSite = TokenRange & {
  readonly kind: "table";
  readonly binding: FromEntry;
  readonly name: TokenRange;
  readonly aliased: boolean;
};
export type RuleSite = NameSite | CallSite | TableSite;

/** An expression with its sites: the places where it names a column, function or table, each with its scope. */
export interface Fragment extends Expression {
  /** Keyed by the index of the site's first token. */
  readonly sites: ReadonlyMap<number, RuleSite>;
  readonly bindings: readonly FromEntry[];
}

type Shape = Pick<FromEntry, "columns" | "open">;
type Ctes = ReadonlyMap<string, Shape>;

/** Follows SQL's scoping far enough to tell the row's columns from those of a subquery's tables. */
export function findSites(expression: Expression, catalog: Catalog, problems: IntentError[]): Fragment {
  const { tokens, tokenAt } = expression;
  const sites = new Map<number, RuleSite>();
  const bindings: FromEntry[] = [];

  const startOf = (node: { location?: number }): number => must(tokenAt.get(node.location ?? 0), "a node's token");
  const dotted = (values: readonly string[], first: number): IntentIdentifier[] =>
    values.map((value, index) => {
      const at = must(tokens[first + 2 * index], "a name's token");
      return { value, quoted: at.text.endsWith('"'), at };
    });
  const pathOf = (parts: readonly IntentIdentifier[]): Path => {
    const name = must(parts.at(-1));
    return { schema: parts.at(-2) ?? null, name, at: { start: must(parts[0]).at.start, end: name.at.end } };
  };

  function visit(tree: unknown, scope: SelectScope | null, ctes: Ctes, accepts: Precedence = "atom"): void {
    if (typeof tree !== "object" || tree === null) return;
    const node = tree as Node;
    if ("ColumnRef" in node) visitName(node.ColumnRef, scope, accepts);
    else if ("SelectStmt" in node) visitSelect(node.SelectStmt, scope, ctes);
    else if ("BoolExpr" in node) {
      const { boolop, args = [] } = node.BoolExpr;
      for (const arg of args)
        visit(arg, scope, ctes, boolop === "OR_EXPR" ? "or" : boolop === "AND_EXPR" ? "and" : "atom");
    } else {
      if ("FuncCall" in node) visitCall(node.FuncCall, scope, accepts);
      for (const child of Object.values(tree)) visit(child, scope, ctes);
    }
  }

  function visitName(node: ColumnRef, scope: SelectScope | null, accepts: Precedence): void {
    const first = startOf(node);
    const parts = dotted(strings(node.fields), first);
    sites.set(first, { kind: "name", first, end: first + 2 * parts.length - 1, parts, scope, accepts });
  }

  function visitCall(node: FuncCall, scope: SelectScope | null, accepts: Precedence): void {
    const first = tokenAt.get(node.location ?? -1);
    const names = strings(node.funcname);
    if (first === undefined || node.funcformat !== "COERCE_EXPLICIT_CALL") return;
    // The parser turns LIKE … ESCAPE and SIMILAR TO into calls, which have no tokens of their own.
    const open = first + 2 * names.length - 1;
    if (tokens[open]?.text !== "(" || (names.length > 1 && tokens[first + 1]?.text !== ".")) return;
    const { ranges, end } = argumentRanges(tokens, open);
    const { args = [], funcname, funcformat, location, ...extras } = node;
    const plain = Object.keys(extras).length === 0 && !args.some((arg) => "NamedArgExpr" in arg);
    const pairs =
      plain && ranges.length === args.length ? args.map((arg, i) => ({ node: arg, range: must(ranges[i]) })) : null;
    sites.set(first, { kind: "call", first, end, path: pathOf(dotted(names, first)), args: pairs, scope, accepts });
  }

  function visitSelect(select: SelectStmt, parent: SelectScope | null, outerCtes: Ctes): void {
    const {
      withClause,
      larg,
      rarg,
      fromClause = [],
      whereClause,
      sortClause,
      groupClause,
      distinctClause,
      lockingClause,
      ...rest
    } = select;
    const ctes = new Map(outerCtes);
    for (const node of withClause?.ctes ?? []) {
      if (!("CommonTableExpr" in node)) continue;
      const { ctename = "", ctequery, aliascolnames } = node.CommonTableExpr;
      const shape = renamed(outputsOf(ctequery), { colnames: aliascolnames });
      if (withClause?.recursive) ctes.set(ctename, shape);
      visit(ctequery, parent, ctes);
      ctes.set(ctename, shape);
    }
    for (const side of [larg, rarg]) if (side) visitSelect(side, parent, ctes);
    const entries: FromEntry[] = [];
    for (const node of fromClause) entries.push(...visitFrom(node, [...entries], parent, ctes));
    const scope: SelectScope = { bindings: entries, outputs: [], parent };
    visit(whereClause, scope, ctes, "or");
    visit(rest, scope, ctes);
    const outputs = outputsOf({ SelectStmt: select }).columns;
    visit([sortClause, groupClause, distinctClause], { ...scope, outputs }, ctes);
  }

  function visitFrom(
    node: Node | undefined,
    earlier: readonly FromEntry[],
    parent: SelectScope | null,
    ctes: Ctes,
  ): FromEntry[] {
    if (node === undefined) return [];
    const lateral: SelectScope = { bindings: earlier, outputs: [], parent };
    if ("RangeVar" in node) return [visitTable(node.RangeVar, ctes)];
    if ("RangeTableSample" in node) return visitFrom(node.RangeTableSample.relation, earlier, parent, ctes);
    if ("JoinExpr" in node) {
      const { larg, rarg, quals, alias, join_using_alias } = node.JoinExpr;
      const left = visitFrom(larg, earlier, parent, ctes);
      const joined = [...left, ...visitFrom(rarg, [...earlier, ...left], parent, ctes)];
      visit(quals, { bindings: joined, outputs: [], parent }, ctes, "or");
      const shape = { columns: joined.flatMap(({ columns }) => columns), open: joined.some(({ open }) => open) };
      if (alias) return [bind("", shape, alias)];
      return join_using_alias ? [...joined, bind("", { columns: [], open: true }, join_using_alias)] : joined;
    }
    if ("RangeSubselect" in node) {
      const { subquery, alias } = node.RangeSubselect;
      visit(subquery, node.RangeSubselect.lateral ? lateral : { ...lateral, bindings: [] }, ctes);
      return [bind("", outputsOf(subquery), alias)];
    }
    visit(node, lateral, ctes);
    const { alias } = Object.values(node)[0] as { alias?: Alias };
    const list = "RangeFunction" in node ? node.RangeFunction.functions?.[0] : undefined;
    const call = list && "List" in list ? list.List.items?.[0] : undefined;
    const name = call && "FuncCall" in call ? (strings(call.FuncCall.funcname).at(-1) ?? "") : "";
    return [bind(name, { columns: [], open: true }, alias)];
  }

  function visitTable(node: RangeVar, ctes: Ctes): FromEntry {
    const first = startOf(node);
    const parts = dotted(
      [node.catalogname, node.schemaname, node.relname].filter((part) => part !== undefined),
      first,
    );
    const path = pathOf(parts);
    const cte = path.schema === null ? ctes.get(path.name.value) : undefined;
    const [relation = null] = cte ? [] : lookUp(path, catalog.relations.values(), SEARCH_PATH);
    const isBuiltIn = /^(pg_|information_schema$)/.test((path.schema ?? path.name).value);
    if (!cte && !relation && !isBuiltIn) problems.push(unknownTable(path, [...catalog.relations.values()]));

    const shape = cte ?? { columns: relation ? columnNamesOf(relation) : [], open: relation === null };
    const binding = bind(relation?.name ?? path.name.value, shape, node.alias, relation);
    const name = { first, end: first + 2 * parts.length - 1 };
    const aliasLength = node.alias === undefined ? 0 : tokens[name.end]?.text.toLowerCase() === "as" ? 2 : 1;
    sites.set(first, { kind: "table", first, end: name.end + aliasLength, binding, name, aliased: aliasLength > 0 });
    return binding;
  }

  function bind(name: string, shape: Shape, alias: Alias | undefined, relation: Relation | null = null): FromEntry {
    const binding = { name: alias?.aliasname ?? name, ...renamed(shape, alias), relation };
    bindings.push(binding);
    return binding;
  }

  visit(expression.root, null, new Map(), "or");
  return { ...expression, sites, bindings };
}

function strings(nodes: readonly Node[] = []): string[] {
  return nodes.map((node) => ("String" in node ? (node.String.sval ?? "") : "*"));
}

function renamed({ columns, open }: Shape, alias: Alias | undefined): Shape {
  const names = strings(alias?.colnames);
  return { columns: [...names, ...columns.slice(names.length)], open };
}

function outputsOf(query: Node | undefined): Shape {
  const select = query && "SelectStmt" in query ? query.SelectStmt : {};
  if (select.larg) return outputsOf({ SelectStmt: select.larg });
  const names = (select.targetList ?? []).map((node) => {
    const { name, val } = "ResTarget" in node ? node.ResTarget : {};
    return name ?? (val && "ColumnRef" in val ? strings(val.ColumnRef.fields).at(-1) : undefined) ?? "*";
  });
  return { columns: names, open: select.valuesLists !== undefined || names.includes("*") };
}

/** The scope and those around it, innermost first. */
export function enclosing(scope: SelectScope | null): SelectScope[] {
  return scope === null ? [] : [scope, ...enclosing(scope.parent)];
}

export function siteOf(node: Node, { sites, tokenAt }: Fragment): NameSite | CallSite | null {
  const location = "ColumnRef" in node ? node.ColumnRef.location : "FuncCall" in node ? node.FuncCall.location : -1;
  const site = sites.get(tokenAt.get(location ?? -1) ?? -1);
  return site === undefined || site.kind === "table" ? null : site;
}

export function visibleAt(site: NameSite | CallSite): FromEntry[] {
  return enclosing(site.scope).flatMap((scope) => scope.bindings);
}
