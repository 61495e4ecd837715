/** How a query uses each relation, read from the permission info in Postgres's query tree. */

import type { Command } from "../../core/types";
import { nodesIn, type PgNode, type PgValue, readTree, visitNodes } from "../../program/ir/node-tree";
import type { Catalog, Column, Relation, Routine } from "../../schema/catalog/types";
import { cached, type ExplainContext, tryAsSuperuser } from "./context";

/** One use of one relation. */
export interface RelationAccess {
  readonly relation: Relation;
  /** The role whose privileges and policies count. */
  readonly actor: string;
  readonly form: Command | "lock" | "upsert" | "insert-or-ignore" | "merge";
  /** The privileges that the access needs, by column. An empty list means any one column. */
  readonly needs: ReadonlyMap<Command, readonly Column[]>;
  readonly hasReturning: boolean;
  /** The relation's alias, if it is in the statement's top-level FROM. */
  readonly alias: string | null;
  /** The views that lead to it, outermost first. */
  readonly through: readonly Relation[];
}

const PERMISSION_BITS: readonly (readonly [Command, number, string | null])[] = [
  ["insert", 1, "insertedCols"],
  ["update", 4, "updatedCols"],
  ["delete", 8, null],
  ["select", 2, "selectedCols"],
];
/** Column bitmaps are offset to make room for system columns. Column 0 is the whole row. */
const COLUMN_OFFSET = 7;
const WRITES: Readonly<Record<string, RelationAccess["form"]>> = { 2: "update", 3: "insert", 4: "delete", 5: "merge" };
const CONFLICTS: Readonly<Record<string, RelationAccess["form"]>> = { 1: "insert-or-ignore", 2: "upsert" };
const RELATION_ENTRY = "0";

export const treeOf = cached((holder: { readonly tree: string }): PgValue => readTree(holder.tree));
const viewTree = cached((view: { readonly query: string }): PgValue => readTree(view.query));

/** The statement with every name resolved. Null if it is no query or write, or if Postgres can't read it. */
export async function resolveStatement(context: ExplainContext, sql: string): Promise<PgNode | null> {
  const answer = await tryAsSuperuser(
    context,
    `create function pg_temp.hedgerow_statement() returns void language sql begin atomic ${sql}\n; end;
    select prosqlbody as tree from pg_catalog.pg_proc where oid = 'pg_temp.hedgerow_statement()'::regprocedure`,
  );
  const tree = answer?.rows[0]?.tree;
  return (tree && nodesIn(readTree(tree))[0]) || null;
}

/** The relations that a tree names, those it writes first. Views are not opened. */
export function accessesIn(catalog: Catalog, tree: PgValue, actor: string): RelationAccess[] {
  const found: RelationAccess[] = [];
  visitNodes(tree, (query) => {
    if (query.tag !== "QUERY") return;
    for (const [index, entry] of query.children("rtable").entries()) {
      if (entry.text("rtekind") !== RELATION_ENTRY) continue;
      const relation = catalog.relations.get(entry.number("relid"));
      const permissions = query.children("rteperminfos")[entry.number("perminfoindex") - 1];
      if (!relation || !permissions) continue;
      const needs = needsOf(relation, permissions);
      const isTarget = query.number("resultRelation") === index + 1;
      found.push({
        relation,
        actor,
        needs,
        form: isTarget ? writeForm(query) : needs.has("update") ? "lock" : "select",
        hasReturning: isTarget && query.has("returningList"),
        alias: query === tree && !isTarget ? entry.child("eref").text("aliasname") : null,
        through: [],
      });
    }
  });
  return [...found.filter(isWrite), ...found.filter((access) => !isWrite(access))];
}

/** The access, and for a view all that lies under it. */
export function withViewsOpened(catalog: Catalog, access: RelationAccess, caller: string): RelationAccess[] {
  const { relation } = access;
  if (relation.kind !== "view" || !relation.view || access.through.includes(relation)) return [access];
  const [query] = nodesIn(viewTree(relation.view));
  if (!query) return [access];
  const isAutomatic =
    isWrite(access) &&
    ![...relation.rules.map(({ command }) => command), ...insteadCommands(relation)].includes(commandOf(access));
  const inner = accessesIn(catalog, query, relation.view.securityInvoker ? caller : relation.owner).map((below) => ({
    ...(isAutomatic && below.alias !== null ? writeThrough(access, query, below) : below),
    alias: null,
    through: [...access.through, relation],
  }));
  return [access, ...inner.flatMap((below) => withViewsOpened(catalog, below, caller))];
}

/** The app's and the platform's functions that a tree calls. */
export function routinesIn(catalog: Catalog, tree: PgValue): Routine[] {
  const found = new Set<Routine>();
  visitNodes(tree, (node) => {
    const routine = node.tag === "FUNCEXPR" ? catalog.routines.get(node.number("funcid")) : undefined;
    if (routine && routine.origin !== "system") found.add(routine);
  });
  return [...found];
}

export function hasSubquery(tree: PgValue): boolean {
  let found = false;
  visitNodes(tree, (node) => {
    found ||= node.tag === "SUBLINK";
  });
  return found;
}

/** Whether the statement's row count equals the number of rows that it reaches in its first table. */
export function isRowForRow(query: PgNode): boolean {
  if (query.number("resultRelation") > 0) return query.children("rtable").filter(isSource).length <= 1;
  const reshapes = ["groupClause", "groupingSets", "havingQual", "distinctClause", "limitCount", "limitOffset"];
  return (
    query
      .children("rtable")
      .map((entry) => entry.text("rtekind"))
      .join() === RELATION_ENTRY &&
    !query.flag("hasAggs") &&
    !query.flag("hasTargetSRFs") &&
    !reshapes.some((field) => query.has(field))
  );

  function isSource(entry: PgNode): boolean {
    return entry.text("rtekind") === RELATION_ENTRY && entry.number("perminfoindex") > 0;
  }
}

export function isWrite({ form }: RelationAccess): boolean {
  return form !== "select" && form !== "lock";
}

export function commandOf({ form, needs }: RelationAccess): Command {
  if (form === "lock") return "select";
  if (form === "upsert" || form === "insert-or-ignore") return "insert";
  return form === "merge" ? ([...needs.keys()][0] ?? "select") : form;
}

function writeForm(query: PgNode): RelationAccess["form"] {
  return CONFLICTS[query.optional("onConflict")?.text("action") ?? ""] ?? WRITES[query.text("commandType")] ?? "select";
}

function needsOf(relation: Relation, permissions: PgNode): RelationAccess["needs"] {
  const columns = (field: string | null): Column[] => {
    const numbers = field === null ? [] : permissions.numbers(field).map((number) => number - COLUMN_OFFSET);
    return relation.columns.filter(({ number }) => numbers.includes(0) || numbers.includes(number));
  };
  const required = PERMISSION_BITS.filter(([, bit]) => permissions.number("requiredPerms") & bit);
  return new Map(required.map(([command, , field]) => [command, columns(field)]));
}

function insteadCommands(view: Relation): Command[] {
  return view.triggers.filter(({ timing }) => timing === "instead").flatMap(({ commands }) => commands);
}

/** A write to a simple view is the same write to the relation under it. */
function writeThrough(write: RelationAccess, view: PgNode, below: RelationAccess): RelationAccess {
  const origins = view.children("targetList").map((target) => target.number("resorigcol"));
  const mapped = (columns: readonly Column[]): Column[] =>
    below.relation.columns.filter(({ number }) => columns.some((column) => origins[column.number - 1] === number));
  const needs = [...write.needs].map(
    ([command, columns]) =>
      [command, command === "select" ? (below.needs.get("select") ?? []) : mapped(columns)] as const,
  );
  return { ...below, form: write.form, hasReturning: write.hasReturning, needs: new Map(needs) };
}
