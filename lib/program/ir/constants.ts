import { quoteLiteral } from "../../core/sql/quote";
import type { Catalog, Oid } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { BOOL_OID, BPCHAR_OID, constantExpr, INT2_OID, INT4_OID, INT8_OID, TEXT_OID, VARCHAR_OID } from "./build";
import { type PgNode, type PgValue, Unsupported, visitNodes } from "./node-tree";
import { inScratch, SCRATCH } from "./scratch";
import type { Expr } from "./types";

const BOX: Oid = 603;
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

const PRINTER = `
create function ${SCRATCH}.deparse(text, oid) returns text language internal strict as 'pg_get_expr';
create function ${SCRATCH}.print(tree text) returns text language plpgsql as $$
begin
  return ${SCRATCH}.deparse(tree, 0);
exception when others then
  return null;
end $$;
`;

/**
 * Turns the raw datums in node trees into text. Postgres must print all but the simplest types, so call `learn` before
 * `lower`.
 */
export class Constants {
  private readonly printed = new Map<string, string | null>();

  constructor(private readonly catalog: Catalog) {}

  async learn(db: Database, trees: PgValue): Promise<void> {
    const wanted = new Set<string>();
    visitNodes(trees, (node) => {
      if (node.tag !== "CONST" || node.flag("constisnull") || decode(node) !== null) return;
      const tree = treeOf(node);
      if (!this.printed.has(tree) && this.catalog.types.has(node.number("consttype"))) wanted.add(tree);
    });
    if (wanted.size === 0) return;
    const list = [...wanted];
    const rows = await inScratch(
      db,
      `${PRINTER} select ${SCRATCH}.print(tree) as sql
       from pg_catalog.json_array_elements_text(${quoteLiteral(JSON.stringify(list))}) with ordinality as t (tree, n)
       order by n`,
    );
    for (const [index, tree] of list.entries()) this.printed.set(tree, literalText(rows[index]?.sql ?? null));
  }

  lower(node: PgNode, type: Oid): Expr {
    if (node.flag("constisnull")) return constantExpr(type, null);
    const text = decode(node) ?? this.printed.get(treeOf(node)) ?? null;
    if (text === null) throw new Unsupported("a constant that Postgres can't print");
    const { shape } = this.catalog.types.get(type) ?? {};
    const array = shape?.kind === "array" && shape.element !== BOX ? readArray(text) : null;
    if (shape?.kind !== "array" || array?.start !== 1) return constantExpr(type, text);
    return { kind: "array", type, items: array.items.map((item) => constantExpr(shape.element, item)) };
  }
}

function decode(node: PgNode): string | null {
  const bytes = node.bytes("constvalue");
  const view = new DataView(bytes.buffer);
  switch (node.number("consttype")) {
    case BOOL_OID:
      return bytes[0] ? "t" : "f";
    case INT2_OID:
      return String(view.getInt16(0, true));
    case INT4_OID:
      return String(view.getInt32(0, true));
    case INT8_OID:
      return String(view.getBigInt64(0, true));
    case TEXT_OID:
    case VARCHAR_OID:
    case BPCHAR_OID:
      // The low bits of the header are clear for a plain value with a length of four bytes.
      return (view.getUint8(0) & 3) === 0 ? utf8.decode(bytes.subarray(4)) : null;
    default:
      return null;
  }
}

function treeOf(node: PgNode): string {
  const bytes = node.bytes("constvalue");
  const length = node.flag("constbyval") ? node.number("constlen") : bytes.length;
  return (
    `{CONST :consttype ${node.text("consttype")} :consttypmod -1 :constcollid 0 :constlen ${node.text("constlen")} ` +
    `:constbyval ${node.text("constbyval")} :constisnull false :location -1 ` +
    `:constvalue ${length} [ ${new Int8Array(bytes.buffer).join(" ")} ]}`
  );
}

/** Postgres prints a constant as a quoted literal with a cast, or bare if it is a plain number. */
function literalText(sql: string | null): string | null {
  if (sql === null) return null;
  const quoted = /^'((?:[^']+|'')*)'/.exec(sql)?.[1];
  return quoted?.replaceAll("''", "'") ?? /^[\d.]+(?=$|::)/.exec(sql)?.[0] ?? null;
}

/** Reads a one-dimensional array as Postgres prints it. */
export function readArray(text: string): { start: number; items: (string | null)[] } | null {
  const match = /^(?:\[(-?\d+):-?\d+\]=)?\{(?!\{)([\s\S]*)\}$/.exec(text);
  if (!match) return null;
  const items = (match[2]?.match(/"(?:[^"\\]|\\[\s\S])*"|[^,]+/g) ?? []).map((item) => {
    if (item.startsWith('"')) return item.slice(1, -1).replace(/\\([\s\S])/g, "$1");
    return item === "NULL" ? null : item;
  });
  return { start: Number(match[1] ?? 1), items };
}
