import type { SourceFile } from "../../lib/core/types";
import { CATALOG_COLUMN, CATALOG_QUERY } from "../../lib/schema/input/catalog-query";
import { UsageError } from "../errors";
import { connect, type DatabaseAddress } from "./connect";

/** JIT is off because compiling the catalog query takes longer than running it. */
const BEGIN =
  "begin isolation level repeatable read, read only; set local statement_timeout = '2min'; set local jit = off";

/** The schema of a live database, named after it. Closing the connection rolls the transaction back. */
export async function readLiveSchema(address: DatabaseAddress): Promise<SourceFile> {
  const connection = await connect(address);
  try {
    await connection.query(BEGIN);
    const text = (await connection.query(CATALOG_QUERY))[0]?.[CATALOG_COLUMN];
    if (!text) throw new UsageError(`${connection.name} gave no answer to the catalog query`);
    return { name: connection.name, text };
  } finally {
    await connection.close();
  }
}
