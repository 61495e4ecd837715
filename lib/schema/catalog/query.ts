import type { Location } from "../../core/types";
import type { Database } from "../connection";

/** The connection through which the catalog is read. */
export type Reader = Pick<Database, "rows">;

/** The statement that wrote a catalog row, from the row's `xmin`. */
export interface Definition {
  readonly location: Location;
  /** The line on which a routine's body starts, if the statement spells it out. */
  lineOf(body: string): number | null;
}
export type Authorship = (transactionId: number | null) => Definition | null;

/** Objects below this id came with Postgres. */
export const FIRST_USER_OID = 16384;

/**
 * Runs a query and returns its rows as parsed JSON. The search path holds only `pg_catalog`, so the app can't shadow a
 * name in the query, and Postgres prints all other names qualified.
 */
export async function selectRows<Row>(db: Reader, query: string): Promise<Row[]> {
  const [result] = await db.rows(
    `set local search_path = pg_catalog, pg_temp; select coalesce(json_agg(q), '[]') as rows from (${query}) q`,
  );
  return JSON.parse(result?.rows ?? "[]");
}

export const xminOf = (alias: string): string => `${alias}.xmin::text::int8`;

export const roleName = (oid: string): string => `case ${oid} when 0 then 'public' else pg_get_userbyid(${oid}) end`;

export const granteesOf = (acl: string, privilege: string): string =>
  `array(select distinct ${roleName("acl.grantee")} from aclexplode(${acl}) acl where acl.privilege_type = '${privilege}')`;

/** The extension that an object belongs to, with the transactions that made it a member and last moved the extension. */
export const membership = (catalog: string, oid: string): string => `
  left join lateral (
    select e.extname, e.extversion, ${xminOf("d")} as joined, ${xminOf("e")} as moved
    from pg_depend d join pg_extension e on e.oid = d.refobjid
    where ${oid} >= ${FIRST_USER_OID} and d.classid = '${catalog}'::regclass and d.objid = ${oid} and d.deptype = 'e'
  ) member on true`;
