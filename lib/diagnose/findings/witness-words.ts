/** The words of a witness: what each step does, and what came of it. */

import type { Witness } from "../../core/types";
import { unreachable } from "../../core/unreachable";
import { capitalised, code } from "../../core/words";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import { isFiles } from "../../schema/catalog/lookup";
import type { Counterexample } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import type { EntryPoint } from "../../verify/routes/entry-points";
import { type Whose, whoseRow } from "./attack-description";
import { asOtherUser, followUpDescriptions } from "./flows";
import type { Route } from "./route";
import { describeSetupStep } from "./setup-steps";
import { VERBS } from "./words";

export function describeWitness(counterexample: Counterexample, route: Route): Witness {
  const { witness, setup, entry, flow } = counterexample;
  const own =
    !flow && (route.kind === "policy" || route.kind === "unbound") ? directStep(counterexample) : stepBy(entry);
  const descriptions = [
    ...setup.map((_, position) =>
      capitalised(
        describeSetupStep(counterexample, position).replace("themselves", "yourself").replaceAll("their", "your"),
      ),
    ),
    ...(flow?.kind === "refresh" ? [asOtherUser(`Call ${code(callOf(flow.routine))}`)] : []),
    flow?.kind === "copy" && flow.isByOtherUser ? asOtherUser(own) : own,
    ...(flow?.kind === "copy" ? followUpDescriptions(flow, stepBy) : []),
  ];
  return {
    ...witness,
    effect: effectOf(counterexample, route),
    steps: witness.steps.map((step, index) => ({
      ...step,
      description: [
        descriptions[index] ?? "",
        step.refreshes_views ? ", and wait until the materialized views are refreshed" : "",
        step.refreshes_token ? ", and refresh your session" : "",
      ].join(""),
    })),
  };
}

function rowIn({ cell }: Counterexample, whose: Whose, own: string): string {
  const noun = isFiles(cell.table) ? "file" : "row";
  const words = { own: `${own} own ${noun}`, other: `someone else's ${noun}`, nobody: `a ${noun} with no owner` };
  return whose === "unknown" ? `the ${noun}` : words[whose];
}

function directStep(counterexample: Counterexample): string {
  const { cell, violation, witness } = counterexample;
  const { table, command } = cell;
  const whose = whoseRow(counterexample);
  if (violation.kind === "protected") {
    const column = code(columnOf(table, violation.column).name);
    return command === "insert"
      ? `Add a row, with a chosen ${column}`
      : `Set ${column} on ${rowIn(counterexample, whose, "your")}`;
  }
  if (command === "insert") return whose === "other" ? "Add a row that isn't yours" : "Add a row";
  if (violation.kind === "stored") return whose === "other" ? "Hand the row to someone else" : "Change the row";
  const action = witness.steps.at(-1)?.action;
  if (command !== "select" && !(action && "where" in action && action.where?.length))
    return `${capitalised(VERBS[command])} with no filter, which the select policies don't hold back`;
  return `${command === "select" ? "Ask for" : capitalised(VERBS[command])} ${rowIn(counterexample, whose, "your")}`;
}

function stepBy(entry: EntryPoint): string {
  switch (entry.kind) {
    case "call":
      if (entry.rowsOf) return `Select the computed field ${code(entry.routine.name)} of ${code(nameOf(entry.rowsOf))}`;
      return `Call ${code(callOf(entry.routine))}`;
    case "account":
      return entry.command === "insert" ? "Sign up" : "Edit your own `user_metadata`";
    case "download":
      return "Download the file by its public URL";
    case "statement": {
      const verbs = { select: "Read", insert: "Add a row to", update: "Change a row of", delete: "Delete a row of" };
      return `${verbs[entry.command]} ${entry.relation.view ? "the view " : ""}${code(nameOf(entry.relation))}`;
    }
    default:
      return unreachable(entry);
  }
}

function effectOf(counterexample: Counterexample, route: Route): string {
  const { cell, violation } = counterexample;
  const { table, command } = cell;
  const whose = whoseRow(counterexample);
  const isDirect = route.kind === "policy" || route.kind === "unbound";
  const place = isDirect || isFiles(table) ? "" : ` in ${code(nameOf(table))}`;
  const row = rowIn(counterexample, whose, "the caller's") + place;
  if (violation.kind === "protected")
    return `The column ${code(columnOf(table, violation.column).name)}${place} took a value that the caller decided.`;
  if (violation.kind === "stored") {
    const how = { other: ", and it isn't the caller's", nobody: ", with no owner", own: "", unknown: "" }[whose];
    return `The ${command === "insert" ? "new" : "changed"} row was stored${place}${how}.`;
  }
  if (command !== "select") return `${capitalised(row)} was ${command === "update" ? "changed" : "deleted"}.`;
  if (route.kind === "bucket") return "The bucket is public, so the file is served and no policy is asked.";
  return isDirect ? `The caller got ${row}.` : `The answer holds values from ${row}.`;
}
