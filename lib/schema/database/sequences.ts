import { quoteLiteral } from "../../core/sql/quote";
import type { Database } from "../connection";

const POSITIONS = `select seqrelid::int8 as id, last_value, is_called
  from pg_catalog.pg_sequence, pg_catalog.pg_get_sequence_data(seqrelid) where last_value is not null`;

/** No rollback undoes `nextval`. Records the position of every sequence, and returns a function that restores them. */
export async function snapshotSequences(db: Pick<Database, "trial">): Promise<() => Promise<void>> {
  const marked = await db.trial(`set local role none; select json_agg(s) as marks from (${POSITIONS}) s`);
  const marks = marked.ok ? marked.rows[0]?.marks : null;
  return async () => {
    if (!marks) return;
    await db.trial(`set local role none;
      select pg_catalog.setval(id::oid, mark.last_value, mark.is_called)
      from pg_catalog.json_to_recordset(${quoteLiteral(marks)}) as mark(id int8, last_value int8, is_called bool)
      join (${POSITIONS}) now using (id) where (mark.last_value, mark.is_called) <> (now.last_value, now.is_called)`);
  };
}
