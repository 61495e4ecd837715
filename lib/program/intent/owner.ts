import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must, unreachable } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { intentName } from "./names";
import {
  type ColumnOperand,
  comparable,
  equalsSessionSql,
  isText,
  operandOf,
  type SessionModel,
  type SessionValue,
} from "./session";
import { fitted, freshName, joined, type Sql, sqlOf } from "./sql";
import type { Ownership } from "./types";

/** Columns of a row that equal columns of a row of `target`. */
export interface Link {
  readonly columns: readonly number[];
  readonly target: Relation;
  readonly targetColumns: readonly number[];
}

/** One way in which a caller owns a row. */
export type Tie =
  | { readonly kind: "session"; readonly column: number; readonly value: SessionValue }
  | {
      readonly kind: "member";
      readonly link: Link;
      /** Which rows of the membership table are the caller's. */
      readonly user: { readonly column: number; readonly value: SessionValue };
      readonly where: ((member: string, row: string, taken: ReadonlySet<string>) => Sql) | null;
    }
  | { readonly kind: "parent"; readonly link: Link; readonly ties: readonly Tie[] }
  /** A stored file whose first folder is the caller's id. */
  | { readonly kind: "folder" };

/** What `owner` means on a table: the OR of its ties. The first tie gives the reported `identity`. */
export interface Owner {
  readonly ties: readonly Tie[];
  readonly columns: readonly number[];
  readonly plain: boolean;
}

export function ownerSql(
  session: SessionModel,
  table: Relation,
  ties: readonly Tie[],
  alias: string,
  taken: ReadonlySet<string>,
): Sql {
  return joined(
    "or",
    ties.map((tie) => tieSql(session, table, tie, alias, new Set([...taken, alias]))),
  );
}

function tieSql(session: SessionModel, table: Relation, tie: Tie, row: string, taken: ReadonlySet<string>): Sql {
  if (tie.kind === "session") return equalsSessionSql(session, row, must(table.columns[tie.column]), tie.value);
  if (tie.kind === "folder")
    return sqlOf(`(storage.foldername(${quoteIdent(row)}.name))[1] = auth.uid()::text`, "operator");

  const { target } = tie.link;
  const alias = freshName(tie.kind === "member" ? "m" : "p", taken);
  const inner = new Set([...taken, alias]);
  const conditions = linkSql(session, table, tie.link, row, alias);
  if (tie.kind === "parent") conditions.push(ownerSql(session, target, tie.ties, alias, inner));
  else {
    conditions.push(equalsSessionSql(session, alias, must(target.columns[tie.user.column]), tie.user.value));
    if (tie.where !== null) conditions.push(tie.where(alias, row, inner));
  }
  const head = { text: `exists (select 1 from ${qualifiedName(target)} ${alias} where `, from: null };
  return { pieces: [head, ...fitted(joined("and", conditions), "or"), { text: ")", from: null }], precedence: "atom" };
}

function linkSql(session: SessionModel, table: Relation, link: Link, row: string, alias: string): Sql[] {
  return link.columns.map((index, position) => {
    const columns = [
      must(link.target.columns[must(link.targetColumns[position])]),
      must(table.columns[index]),
    ] as const;
    const read = (as: SessionModel): readonly [ColumnOperand, ColumnOperand] => [
      operandOf(as, alias, columns[0]),
      operandOf(as, row, columns[1]),
    ];
    const parsed = read(session);
    // If policies cast only one of two text columns to an id type, both are compared as text.
    const [other, own] = comparable(parsed[0].type, parsed[1].type) ? parsed : read({ ...session, parsed: undefined });
    const asText = !comparable(own.type, other.type) && (isText(own.type) || isText(other.type));
    const sides = [other, own].map(({ sql, type }) => (asText && type.name !== "text" ? `${sql}::text` : sql));
    return sqlOf(sides.join(" = "), "operator");
  });
}

/** The fields of an `Ownership` that describe the owner's first tie. */
export function describeOwner(table: Relation, owner: Owner): Pick<Ownership, "identity" | "through" | "lines"> {
  const tie = must(owner.ties[0], "a tie");
  const [column, more] = owner.columns;
  const identity = more === undefined ? identityText(tie) : null;
  const lines = identity === null ? [] : [`tenant = ${columnText(table, must(column))}`];
  if (identity !== null && identity !== "uid") lines.push(`identity = ${identity}`);
  if (tie.kind === "member" || tie.kind === "parent")
    return { identity: tie.kind, through: tie.link.target.oid, lines };
  return { identity: tie.kind === "folder" ? "uid" : tie.value.kind, through: null, lines };
}

/** A tie as the value of an `identity` key. Null if the intent language can't express the tie. */
function identityText(tie: Tie): string | null {
  switch (tie.kind) {
    case "session": {
      const { value } = tie;
      if (value.kind !== "jwt") return value.kind === "uid" ? "uid" : `setting:${value.name}`;
      return `jwt:${value.path.map((key) => (/^\w+$/.test(key) ? key : `"${key.replaceAll('"', '""')}"`)).join(".")}`;
    }
    case "member": {
      const { target, targetColumns } = tie.link;
      const columns = [...targetColumns, tie.user.column].map((index) => columnText(target, index));
      return tie.user.value.kind === "uid" ? `member:${intentName(target)}(${columns.join(", ")})` : null;
    }
    case "parent":
      return `parent:${intentName(tie.link.target)}`;
    case "folder":
      return null;
    default:
      return unreachable(tie);
  }
}

function columnText(table: Relation, index: number): string {
  return quoteIdent(must(table.columns[index]).name);
}
