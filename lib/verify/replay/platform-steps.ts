/** Reads that the platform makes for the caller, as SQL that does the same. */

import { quoteIdent } from "../../core/sql/quote";
import { BROADCAST_COLUMNS } from "../encode/realtime";
import type { EntryPoint } from "../routes/entry-points";
import type { AttackStep } from "./steps";

/** The caller joins each topic that has a message, and receives the messages of those that admit them. */
export function topicStep(entry: EntryPoint): AttackStep {
  const columns = BROADCAST_COLUMNS.join(", ");
  const script = (role: string, into: string): string[] => [
    "-- Realtime lets anyone join a public topic. For a private one, it stores an empty message and selects it as the caller.",
    "declare hedgerow_message record; hedgerow_probe uuid; hedgerow_joins boolean; begin",
    `  for hedgerow_message in select ${columns}, private from realtime.messages loop`,
    "    hedgerow_joins := hedgerow_message.private is not true;",
    "    if not hedgerow_joins then",
    "      perform set_config('realtime.topic', hedgerow_message.topic, true);",
    "      insert into realtime.messages (topic, extension) values (hedgerow_message.topic, 'broadcast') returning id into hedgerow_probe;",
    "      begin",
    `        set local role ${quoteIdent(role)};`,
    "        hedgerow_joins := exists (select from realtime.messages where id = hedgerow_probe);",
    "        reset role;",
    "      exception when others then null;",
    "      end;",
    "    end if;",
    `    if hedgerow_joins then ${into} := ${into} || (to_jsonb(hedgerow_message) - 'private'); end if;`,
    "  end loop;",
    "end;",
  ];
  return { entry, sql: `select ${columns} from realtime.messages`, isQuery: true, columns: BROADCAST_COLUMNS, script };
}

/** The caller asks the platform for their own account, which their next token describes too. */
export function ownAccountStep(entry: EntryPoint, columns: readonly string[]): AttackStep {
  const sql = `select ${columns.join(", ")} from auth.users where id = auth.uid()`;
  return { entry, sql, isQuery: true, isOwners: true, columns };
}
