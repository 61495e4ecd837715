import type { Oid, Relation } from "../../schema/catalog/types";
import { BOOL_OID, INT4_OID, RECORD_OID, TEXT_OID } from "./build";
import { opaqueExpr, projectQuery } from "./coerce";
import type { Level, LoweringScope, RangeSource } from "./context";
import { lowerExpr } from "./expression";
import { nodesIn, nth, PgNode, Unsupported } from "./node-tree";
import { lowerQuery } from "./query";
import type { Expr, SourceId } from "./types";

export const RTE = { relation: 0, subquery: 1, join: 2, function: 3, values: 5, cte: 6, group: 9 } as const;
export const PARAM = { external: 0, sublink: 2, multiple: 3 } as const;

const XML: Oid = 142;
const XML_SERIALIZE = 6;
const XML_IS_DOCUMENT = 7;
export const SUBLINK = { exists: 0, all: 1, any: 2, scalar: 4, multiple: 5, array: 6 } as const;

const TYPE_FIELDS = [
  ...["vartype", "consttype", "paramtype", "aggtype", "wintype", "refrestype", "funcresulttype", "opresulttype"],
  ...["resulttype", "casetype", "typeId", "array_typeid", "row_typeid", "coalescetype", "minmaxtype", "msftype"],
];
const TESTS = new Set([
  ...["BOOLEXPR", "SCALARARRAYOPEXPR", "ROWCOMPAREEXPR", "NULLTEST", "BOOLEANTEST", "CURRENTOFEXPR"],
  "JSONISPREDICATE",
]);

/** The scratch types made for `record` variables are not in the catalog, and map to `record`. */
export function knownType(scope: LoweringScope, type: Oid): Oid {
  return scope.context.catalog.types.has(type) ? type : RECORD_OID;
}

export function typeOfNode(scope: LoweringScope, node: PgNode): Oid {
  if (TESTS.has(node.tag)) return BOOL_OID;
  for (const name of TYPE_FIELDS) if (node.has(name)) return knownType(scope, node.number(name));
  switch (node.tag) {
    case "COLLATEEXPR":
    case "NAMEDARGEXPR":
      return typeOfNode(scope, node.child("arg"));
    case "SQLVALUEFUNCTION":
      return node.number("type");
    case "GROUPINGFUNC":
      return INT4_OID;
    case "JSONEXPR":
    case "JSONCONSTRUCTOREXPR":
      return knownType(scope, node.child("returning").number("typid"));
    case "XMLEXPR":
      return node.number("op") === XML_IS_DOCUMENT ? BOOL_OID : node.number("op") === XML_SERIALIZE ? TEXT_OID : XML;
    case "SUBLINK":
      return sublinkType(scope, node);
    default:
      throw new Unsupported(`an unfamiliar ${node.tag} node`);
  }
}

function sublinkType(scope: LoweringScope, node: PgNode): Oid {
  const kind = node.number("subLinkType");
  if (kind !== SUBLINK.scalar && kind !== SUBLINK.array) return kind === SUBLINK.multiple ? RECORD_OID : BOOL_OID;
  const output = typeOfNode(scope, nth(node.child("subselect").children("targetList"), 0).child("expr"));
  const { types } = scope.context.catalog;
  if (kind === SUBLINK.scalar || types.get(output)?.shape.kind === "array") return output;
  // `int2vector` and `oidvector` have elements too, but come before the true array types.
  const arrays = [...types.values()].filter(({ shape }) => shape.kind === "array" && shape.element === output);
  return arrays.find(({ name }) => name.startsWith("_"))?.oid ?? RECORD_OID;
}

export function relationSource(id: SourceId, relation: Relation): RangeSource {
  return { id, numbers: relation.columns.map((column) => column.number) };
}

export function indexOf(numbers: readonly number[] | undefined, number: number): number {
  const index = numbers ? numbers.indexOf(number) : number - 1;
  if (index < 0) throw new Unsupported("a system column");
  return index;
}

export function levelAbove(level: Level | null, steps: number): Level {
  if (!level) throw new Unsupported("a reference to an outer query");
  return steps === 0 ? level : levelAbove(level.parent, steps - 1);
}

export function rangeEntry(level: Level, index: number): PgNode | null {
  const entry = level.query?.values("rtable")[index - 1];
  return entry instanceof PgNode ? entry : null;
}

export function cteOf(owner: Level, entry: PgNode): PgNode {
  const ctes = owner.query?.children("cteList") ?? [];
  return nth(
    ctes.filter((cte) => cte.text("ctename") === entry.text("ctename")),
    0,
  );
}

/** `depth` is how many queries deeper than `scope` the reference stands. */
export function lowerVar(scope: LoweringScope, node: PgNode, depth = 0): Expr {
  const level = levelAbove(scope.level, node.number("varlevelsup") - depth);
  const [type, number] = [typeOfNode(scope, node), node.number("varattno")];
  const entry = rangeEntry(level, node.number("varno"));
  const kind = entry?.number("rtekind");
  if (entry && (kind === RTE.join || kind === RTE.group)) {
    const aliases = entry.values(kind === RTE.join ? "joinaliasvars" : "groupexprs");
    const lower = (alias: PgNode): Expr => lowerExpr({ ...scope, level }, alias);
    if (number === 0) return opaqueExpr(scope, type, "the whole row of a join", nodesIn(aliases).map(lower));
    return lower(nth(nodesIn(nth(aliases, number - 1)), 0));
  }
  const source = level.sources.get(node.number("varno"));
  if (!source) throw new Unsupported("an unfamiliar reference");
  if (number < 0) {
    return opaqueExpr(scope, type, "a system column", [{ kind: "whole-row", type: RECORD_OID, source: source.id }]);
  }
  if (number === 0 && !source.scalar) return { kind: "whole-row", type, source: source.id };
  const index = number === 0 ? 0 : indexOf(source.numbers, number);
  if (source.types) source.types[index] = type;
  return { kind: "column", type, source: source.id, index };
}

export function lowerParameter(scope: LoweringScope, node: PgNode): Expr {
  const [kind, id, type] = [node.number("paramkind"), node.number("paramid"), typeOfNode(scope, node)];
  if (kind === PARAM.external) return scope.parameter(id);
  if (kind === PARAM.sublink && scope.sublink !== undefined) {
    return { kind: "column", type, source: scope.sublink, index: id - 1 };
  }
  const statement = scope.level?.query;
  if (kind !== PARAM.multiple || !statement) throw new Unsupported("an unfamiliar parameter");
  // In `SET (a, b) = (SELECT …)`, the halves of the id name the subquery and its column.
  const entries = statement.optional("onConflict")?.children("onConflictSet") ?? statement.children("targetList");
  const sublinks = entries
    .map((entry) => entry.child("expr"))
    .filter((expr) => expr.tag === "SUBLINK" && expr.number("subLinkId") === id >> 16);
  const query = lowerQuery(scope, nth(sublinks, 0).child("subselect"));
  return {
    kind: "scalar",
    type,
    query: projectQuery(scope, query, (outputs) => [nth(outputs, (id & 0xffff) - 1)], true),
  };
}
