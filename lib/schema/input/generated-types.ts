/** Reads the TypeScript file that `supabase gen types` writes. It describes the real database, dashboard changes included. */

import { parse } from "@babel/parser";
import type { SourceFile } from "../../core/types";
import type { WrittenName } from "./classify";

export interface GeneratedColumn {
  readonly name: string;
  /** `string`, `number`, `boolean`, `Json` or `unknown`, or else the name of an enum. */
  readonly type: string | WrittenName;
  readonly isArray: boolean;
  /** Whether an insert must give a value. */
  readonly isRequired: boolean;
}

export interface GeneratedTable {
  readonly name: WrittenName;
  readonly columns: readonly GeneratedColumn[];
  readonly foreignKeys: readonly {
    readonly columns: readonly string[];
    readonly target: string;
    readonly targetColumns: readonly string[];
  }[];
}

export interface GeneratedTypes {
  readonly fileName: string;
  readonly tables: readonly GeneratedTable[];
  readonly enums: readonly { readonly name: WrittenName; readonly labels: readonly string[] }[];
}

/** The fields of Babel's nodes that a type literal is made of. */
interface TypeNode {
  readonly type: string;
  readonly name?: string;
  readonly value?: unknown;
  readonly optional?: boolean;
  readonly id?: TypeNode;
  readonly key?: TypeNode;
  readonly literal?: TypeNode;
  readonly declaration?: TypeNode;
  readonly typeAnnotation?: TypeNode;
  readonly typeName?: TypeNode;
  readonly elementType?: TypeNode;
  readonly objectType?: TypeNode;
  readonly indexType?: TypeNode;
  readonly body?: TypeNode | readonly TypeNode[];
  readonly members?: readonly TypeNode[];
  readonly types?: readonly TypeNode[];
  readonly elementTypes?: readonly TypeNode[];
}

export function looksLikeGeneratedTypes(text: string): boolean {
  return /\b(type|interface)\s+Database\b/.test(text) && /\bTables:\s*\{/.test(text) && /\bRow:\s*\{/.test(text);
}

/** Null if the file doesn't parse, or declares no `Database`. */
export function readGeneratedTypes({ name: fileName, text }: SourceFile): GeneratedTypes | null {
  const database = declarationsIn(text).find(({ id }) => id?.name === "Database");
  if (!database) return null;
  const schemas = [...membersOf(database)].map(([schema, node]) => ({ schema, parts: membersOf(node) }));
  return {
    fileName,
    tables: schemas.flatMap(({ schema, parts }) =>
      [...membersOf(parts.get("Tables"))].map(([name, node]) => tableFrom({ schema, name }, membersOf(node))),
    ),
    enums: schemas.flatMap(({ schema, parts }) =>
      [...membersOf(parts.get("Enums"))].map(([name, node]) => ({ name: { schema, name }, labels: stringsIn(node) })),
    ),
  };
}

function declarationsIn(text: string): TypeNode[] {
  try {
    const { body } = parse(text, { sourceType: "module", plugins: ["typescript"], errorRecovery: true }).program;
    return (body as unknown as TypeNode[]).map((node) => node.declaration ?? node);
  } catch {
    return [];
  }
}

function tableFrom(name: WrittenName, parts: ReadonlyMap<string, TypeNode>): GeneratedTable {
  const inserted = membersOf(parts.get("Insert"));
  const columns = [...membersOf(parts.get("Row"))].map(([column, node]): GeneratedColumn => {
    const options = typeOf(node)?.types ?? [typeOf(node)];
    const value = typeOf(options.find((option) => option?.type !== "TSNullKeyword"));
    const isArray = value?.type === "TSArrayType";
    const isRequired = inserted.has(column) && !inserted.get(column)?.optional;
    return { name: column, type: scalarOf(isArray ? typeOf(value.elementType) : value), isArray, isRequired };
  });
  const foreignKeys = (typeOf(parts.get("Relationships"))?.elementTypes ?? []).map(membersOf).map((key) => ({
    columns: stringsIn(key.get("columns")),
    target: stringsIn(key.get("referencedRelation"))[0] ?? "",
    targetColumns: stringsIn(key.get("referencedColumns")),
  }));
  return { name, columns, foreignKeys };
}

function scalarOf(node: TypeNode | undefined): GeneratedColumn["type"] {
  // An enum is written `Database["public"]["Enums"]["role"]`.
  const [name] = stringsIn(node?.indexType);
  const [kind] = stringsIn(node?.objectType?.indexType);
  const [schema] = stringsIn(node?.objectType?.objectType?.indexType);
  if (name && schema && kind === "Enums") return { schema, name };
  if (node?.typeName?.name === "Json") return "Json";
  return /^TS(String|Number|Boolean)Keyword$/.exec(node?.type ?? "")?.[1]?.toLowerCase() ?? "unknown";
}

/** The type of a property, alias or interface, without the nodes that only wrap it. */
function typeOf(node: TypeNode | undefined): TypeNode | undefined {
  const inner = node?.typeAnnotation ?? (Array.isArray(node?.body) ? undefined : (node?.body as TypeNode | undefined));
  return inner ? typeOf(inner) : node;
}

function membersOf(node: TypeNode | undefined): Map<string, TypeNode> {
  const type = typeOf(node);
  const members: readonly TypeNode[] = type?.members ?? (Array.isArray(type?.body) ? type.body : []);
  return new Map(
    members.flatMap((member) => (member.key ? [[member.key.name ?? String(member.key.value), member]] : [])),
  );
}

/** The string literals in a literal type, a union or a tuple. */
function stringsIn(node: TypeNode | undefined): string[] {
  const type = typeOf(node);
  const parts = type?.types ?? type?.elementTypes;
  if (parts) return parts.flatMap(stringsIn);
  return typeof type?.literal?.value === "string" ? [type.literal.value] : [];
}
