/**
 * Smoke tests of what an app needs and an intent doesn't cover: sign-up, the server's grants and unused sequence
 * values.
 */

import type { Supervision } from "../../../core/progress";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { COMMANDS } from "../../../core/types";
import { findRelation, tableName } from "../../../schema/catalog/lookup";
import { hasPrivilege } from "../../../schema/catalog/privileges";
import type { Relation } from "../../../schema/catalog/types";
import type { LoadedSchema } from "../../../schema/database/load";
import { wholeScript } from "../../../verify/replay/script";
import type { Objection } from "../checks";
import { isKey } from "./columns";
import { watchedTrial } from "./scripts";

export interface FailedSmokeTest extends Objection {
  /** A stable name, so that an answer isn't blamed for a test that failed on the starting project too. */
  readonly smokeTest: string;
}

const SERVER = "service_role";
const SIGN_UP = `insert into auth.users (id, email, raw_user_meta_data)
values (gen_random_uuid(), 'newcomer@example.com', '{"name": "Newcomer"}');`;

export async function failingSmokeTests(
  loaded: LoadedSchema,
  supervision: Supervision,
  starting: readonly Pick<Relation, "schema" | "name">[],
): Promise<FailedSmokeTest[]> {
  const tables = starting
    .flatMap(({ schema, name }) => findRelation(loaded.catalog, schema, name) ?? [])
    .filter(({ origin, kind }) => origin === "app" && kind !== "view");
  const failed: FailedSmokeTest[] = [];
  for (const table of tables) failed.push(...(await staleSequences(loaded, table)));
  if (loaded.platform !== "supabase") return failed;

  for (const table of tables) {
    for (const command of COMMANDS.filter((each) => !hasPrivilege(loaded.catalog, SERVER, table, each))) {
      const smokeTest = `${tableName(table)} ${command}`;
      failed.push({ smokeTest, note: `${smokeTest}: The server's role, ${SERVER}, has lost its grant.` });
    }
  }
  const outcome = await watchedTrial(loaded.db, supervision, SIGN_UP);
  if (!outcome.ok)
    failed.push({
      smokeTest: "sign-up",
      note: `Signing up fails: ${outcome.error.message}.`,
      exploit: wholeScript(SIGN_UP),
    });
  return failed;
}

async function staleSequences({ db }: LoadedSchema, table: Relation): Promise<FailedSmokeTest[]> {
  const failed: FailedSmokeTest[] = [];
  for (const [index, { name, identity, default: given }] of table.hasRows ? table.columns.entries() : []) {
    if (!isKey(table, index) || !(identity || given?.sql.includes("nextval("))) continue;
    const outcome = await db.trial(`
      select from pg_catalog.pg_sequence s, pg_catalog.pg_get_sequence_data(s.seqrelid) state, ${qualifiedName(table)} t
      where s.seqrelid = pg_catalog.pg_get_serial_sequence(${quoteLiteral(qualifiedName(table))}, ${quoteLiteral(name)})::regclass
        and s.seqincrement = 1 and t.${quoteIdent(name)} >= state.last_value + state.is_called::int limit 1`);
    if (outcome.ok && outcome.rows.length > 0) {
      const note = `${tableName(table)} insert: The sequence of ${name} will give a value that is taken.`;
      failed.push({ smokeTest: `${tableName(table)}.${name}`, note });
    }
  }
  return failed;
}
