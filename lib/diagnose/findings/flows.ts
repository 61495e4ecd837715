/** Words for a read that reaches the caller by an error, a copy or another user's refresh. */

import { code, listed } from "../../core/words";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import type { Counterexample, ReadFlow } from "../../verify/checks/types";
import { isBroadcastTable } from "../../verify/encode/realtime";
import type { EntryPoint } from "../../verify/routes/entry-points";

type CopyFlow = Extract<ReadFlow, { kind: "copy" }>;

/** The end of a title. Null where the route alone says how the attack works. */
export function meansOfFlow({ flow, entry }: Counterexample): string | null {
  const step = entry.kind === "call" ? callOf(entry.routine) : `a statement on ${nameOf(entry.relation)}`;
  if (flow?.kind === "error") return `, in the error that ${step} raises`;
  if (flow?.kind !== "copy") return null;
  if (flow.followUps.at(-1)?.kind === "topic") return ", by joining a Realtime topic";
  return flow.isByOtherUser ? `, through a copy in ${nameOf(flow.into)}` : null;
}

/** How the values get from the code that reads them to the caller. */
export function explainFlow({ flow, cell, leakedColumns }: Counterexample): string {
  const values = leakedColumns.length > 0 ? listed(leakedColumns.map(code)) : "values of the row";
  if (!flow) return "";
  if (flow.kind === "error") return `It puts ${values} in the text of an error, which the caller receives.`;
  if (flow.kind === "refresh")
    return `What it holds depends on the session, so after a user calls ${code(callOf(flow.routine))}, everyone sees that user's rows.`;
  const cause = flow.isByOtherUser ? "When another user takes that step, it" : "It";
  if (isBroadcastTable(flow.into))
    return `${cause} broadcasts ${values}. Anyone can join a public topic, and a private one is open to all whom a select policy on \`realtime.messages\` admits.`;
  const place = flow.into === cell.table ? "another row or column of the table" : code(nameOf(flow.into));
  const further = flow.followUps.some(({ kind }) => kind === "relay") ? " after a further write" : "";
  return `${cause} copies ${values} to ${place}, where the caller can get the copy${further}.`;
}

/** The descriptions of the steps that follow the one that made a copy. `describe` words an entry point. */
export function followUpDescriptions({ followUps }: CopyFlow, describe: (entry: EntryPoint) => string): string[] {
  return followUps.map((followUp) => {
    if (followUp.kind === "topic") return "Join the Realtime topic, and receive the message";
    if (followUp.kind === "account") return "Read your own metadata";
    if (followUp.kind !== "relay") return "Read the copy that it left";
    return followUp.isByOtherUser ? asOtherUser(describe(followUp.step)) : describe(followUp.step);
  });
}

export function asOtherUser(description: string): string {
  return `As another user: ${description.replace(/^\w/, (first) => first.toLowerCase())}`;
}
