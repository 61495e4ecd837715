/** Supabase Realtime delivers each row that is inserted in `realtime.messages` to the clients that have joined its topic. */

import { hasPrivilege } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { passesPolicies } from "./policies";
import { columnIndex, columnOf } from "./rows";
import { callerScope } from "./scope";
import { holdsSecret } from "./secrets";
import type { State } from "./state";
import type { Tuple, Value } from "./value";
import { anyValue, constant, lazyTuple, nullOf, truthOf } from "./value";

export function isBroadcastTable({ schema, name }: Relation): boolean {
  return schema === "realtime" && name === "messages";
}

/** The columns of a message that a client receives. */
export const BROADCAST_COLUMNS: readonly string[] = ["topic", "event", "payload"];

/**
 * Holds when the caller can join a message's topic. Anyone can join a public one. For a private one, Realtime sets
 * `realtime.topic()`, stores an empty message on that topic, and asks whether the caller can select it.
 */
export function canJoinTopic(context: EncodingContext, messages: Relation, message: Tuple, state: State): Term {
  const { terms } = context;
  const column = (name: string): Value => message.get(columnIndex(messages, name));
  const topic = { ...column("topic"), taint: FALSE };
  const probe = lazyTuple(messages.columns.length, (index) => {
    const { name, type } = columnOf(messages, index);
    if (name === "topic") return topic;
    if (name === "extension") return constant(context, type, "broadcast");
    return name === "payload" || name === "event" ? nullOf(context, type) : anyValue(context, name, type);
  });
  const scope = callerScope(context, { ...state, settings: new Map([["realtime.topic", topic]]) });
  const isAuthorized = hasPrivilege(context.catalog, context.caller, messages, "select")
    ? passesPolicies(messages, "select", "using", probe, scope)
    : FALSE;
  context.touched.add(messages.oid);
  const isPrivate = truthOf(context, column("private")).isTrue;
  const isGuessed = holdsSecret(context, topic) ? context.preferring("no-secret", () => FALSE) : TRUE;
  return terms.and(terms.or(terms.not(isPrivate), isAuthorized), isGuessed);
}
