import { FIRST_USER_OID } from "../../schema/catalog/query";
import { readCatalog } from "../../schema/catalog/read";
import type { Catalog } from "../../schema/catalog/types";
import type { TextRow } from "../../schema/connection";
import { rowsOrThrow } from "../../schema/database/instance";
import type { ConsoleConnection } from "./connection";

const WATCHED = [
  ...["class", "policy", "proc", "trigger", "rewrite", "constraint", "attrdef", "type"].map(
    (name) => `pg_${name} where oid >= ${FIRST_USER_OID}`,
  ),
  `pg_attribute where attrelid >= ${FIRST_USER_OID}`,
  "pg_namespace where nspname !~ '^pg_'",
  "pg_authid",
  "pg_auth_members",
];
/** Changes whenever a row of those catalogs does. */
const FINGERPRINT = `set local role none; select concat_ws(' ', ${WATCHED.map(
  (source) => `(select concat(count(*), ':', sum(xmin::text::int8)) from pg_catalog.${source})`,
).join(", ")}) as fingerprint`;

/** The catalog as it is now: SQL in the console may have changed policies, grants or tables. */
export class LiveCatalog {
  private constructor(
    private readonly connection: ConsoleConnection,
    private readonly loaded: Catalog,
    private known: { catalog: Catalog; fingerprint: string | null },
  ) {}

  static async watch(connection: ConsoleConnection, catalog: Catalog): Promise<LiveCatalog> {
    return new LiveCatalog(connection, catalog, { catalog, fingerprint: await fingerprintOf(connection) });
  }

  /** The catalog as of the last call to `current`. */
  get latest(): Catalog {
    return this.known.catalog;
  }

  async current(): Promise<Catalog> {
    const fingerprint = await fingerprintOf(this.connection);
    if (fingerprint !== null && fingerprint !== this.known.fingerprint)
      this.known = { catalog: await this.read(), fingerprint };
    return this.known.catalog;
  }

  /** Reads the catalog again. Origins and source locations are known only at load time, so they are carried over. */
  private async read(): Promise<Catalog> {
    const { connection, loaded } = this;
    const builtIn = <Item>(items: ReadonlyMap<number, Item>): [number, Item][] =>
      [...items].filter(([oid]) => oid < FIRST_USER_OID);
    const platform = [...loaded.relations.values()].filter(({ origin }) => origin === "platform");
    const rows = async (sql: string): Promise<readonly TextRow[]> =>
      rowsOrThrow(await connection.trial(`set local role none; ${sql}`), sql);
    const catalog = await readCatalog(
      { rows },
      {
        authorship: () => null,
        platformRoles: [...loaded.roles.values()].filter(({ origin }) => origin === "platform").map(({ name }) => name),
        platformSchemas: [],
        baseline: {
          transactionId: connection.instance.nextTransactionId,
          routineRows: new Map(),
          relations: new Set(platform.map(({ oid }) => oid)),
          roles: new Set(),
          builtIn: {
            routines: new Map(builtIn(loaded.routines)),
            types: new Map(builtIn(loaded.types)),
            operators: new Map(builtIn(loaded.operators).map(([oid, operator]) => [oid, { ...operator, oid }])),
          },
        },
      },
    );
    const places = new Map(
      [...loaded.relations.values()].flatMap(({ policies }) => policies).map(({ oid, location }) => [oid, location]),
    );
    return {
      ...catalog,
      relations: new Map(
        [...catalog.relations].map(([oid, relation]) => [
          oid,
          {
            ...relation,
            policies: relation.policies.map((policy) => ({ ...policy, location: places.get(policy.oid) ?? null })),
          },
        ]),
      ),
      routines: new Map(
        [...catalog.routines].map(([oid, routine]) => [
          oid,
          { ...routine, origin: loaded.routines.get(oid)?.origin ?? routine.origin },
        ]),
      ),
    };
  }
}

async function fingerprintOf(connection: ConsoleConnection): Promise<string | null> {
  const outcome = await connection.trial(FINGERPRINT);
  return outcome.ok ? (outcome.rows[0]?.fingerprint ?? null) : null;
}
