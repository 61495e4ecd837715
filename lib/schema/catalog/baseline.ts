import { type OperatorRow, readOperators, readTypes } from "./data-types";
import { FIRST_USER_OID, type Reader, selectRows } from "./query";
import { type RoutineRow, readRoutineRows, routineFrom } from "./routines";
import type { Oid, Routine, TypeInfo } from "./types";

/** The catalog before any of the app's SQL. Postgres's built-in part is large, so it is read once, at build time. */
export interface Baseline {
  /** Catalog rows with at least this `xmin` were written after the baseline. */
  readonly transactionId: number;
  readonly routineRows: ReadonlyMap<Oid, RoutineRow>;
  readonly relations: ReadonlySet<Oid>;
  readonly roles: ReadonlySet<string>;
  /** The objects that come with Postgres. */
  readonly builtIn: {
    readonly routines: ReadonlyMap<Oid, Routine>;
    readonly types: ReadonlyMap<Oid, TypeInfo>;
    readonly operators: ReadonlyMap<Oid, OperatorRow>;
  };
}

/** A baseline as plain data. */
export interface BaselineRows {
  readonly routines: readonly RoutineRow[];
  readonly relations: readonly { readonly oid: Oid }[];
  readonly roles: readonly { readonly name: string }[];
  readonly types: readonly TypeInfo[];
  readonly operators: readonly OperatorRow[];
}

export async function readBaselineRows(db: Reader): Promise<BaselineRows> {
  return {
    routines: await readRoutineRows(db, "true"),
    relations: await selectRows(db, `select oid::int8 from pg_class where oid >= ${FIRST_USER_OID}`),
    roles: await selectRows(db, "select rolname as name from pg_authid"),
    types: await readTypes(db, `t.oid < ${FIRST_USER_OID}`),
    operators: await readOperators(db, `o.oid < ${FIRST_USER_OID}`),
  };
}

export function baselineOf(rows: BaselineRows, transactionId: number): Baseline {
  const builtInRows = rows.routines.filter((row) => row.oid < FIRST_USER_OID);
  return {
    transactionId,
    routineRows: byOid(rows.routines),
    relations: new Set(rows.relations.map((relation) => relation.oid)),
    roles: new Set(rows.roles.map((role) => role.name)),
    builtIn: {
      routines: byOid(builtInRows.map((row) => routineFrom(row, "system", () => null))),
      types: byOid(rows.types),
      operators: byOid(rows.operators),
    },
  };
}

/** Indexes the items by oid, on top of a copy of `base`. */
export function byOid<Item extends { readonly oid: Oid }>(
  items: readonly Item[],
  base?: ReadonlyMap<Oid, Item>,
): Map<Oid, Item> {
  const map = new Map(base);
  for (const item of items) map.set(item.oid, item);
  return map;
}
