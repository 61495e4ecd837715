/** Which of a migration's remedies to blame for something that went wrong with it as a whole. */

import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { directEffectsOf } from "../../program/ir/effect-summary";
import { keyOf } from "../../schema/catalog/keys";
import { objectOf } from "../../verify/checks/cache/dependencies";
import { keysOf } from "../../verify/checks/cache/query-cache";
import type { Analysis } from "../../verify/checks/types";
import type { Choice } from "./choice";
import { commandsOf } from "./disjuncts";
import { targetsOf } from "./sql/migration";
import type { BrokenCall } from "./verify/broken-calls";
import type { DependencyLayers } from "./verify/dependency-layers";
import { layersFrom } from "./verify/dependency-layers";
import type { Loss } from "./verify/losses";

type HasRemedy = Pick<Choice, "remedy">;

/** The choices that edit the nearest layer of dependencies that any choice edits. If none edits any, all choices. */
export function nearestChoices<C extends HasRemedy>(
  original: Analysis,
  choices: readonly C[],
  basis: DependencyLayers,
): readonly C[] {
  return editing(original, choices, basis) ?? choices;
}

/** The choices to blame for a loss. A remedy that only moves a claim keeps all access, so it is blamed last. */
export function choicesBehind<C extends HasRemedy>(
  original: Analysis,
  choices: readonly C[],
  { entry, cell, refusedBy, changesMet }: Loss,
): readonly C[] {
  // If grants and policies still allow the write, blame the remedies that change what its triggers read or write.
  const met = changesMet
    .filter(({ relation }) => refusedBy.length === 0 || refusedBy.includes(relation))
    .flatMap(({ relation, command }) =>
      onCommands(editing(original, choices, { layers: [[keyOf(original.schema.catalog, relation)]] }) ?? [], [command]),
    );
  if (met.length > 0) return [...new Set(met)];
  const refusing = refusedBy
    .filter((table) => table !== cell.table)
    .map((table) => keyOf(original.schema.catalog, table));
  const { layers } = layersFrom(original, [[objectOf(entry)], [cell.table.oid]]);
  // Blame another table that refuses the step, as when a trigger writes to it, before the step's own table.
  const basis = { layers: [refusing, ...layers] };
  const movesClaim = ({ remedy }: C): boolean =>
    remedy.concessions?.some(({ kind }) => kind === "claim" || kind === "policy-claim") ?? false;
  const others = choices.filter((choice) => !movesClaim(choice));
  const suspects = editing(original, others, basis) ?? nearestChoices(original, choices, basis);
  return onCommands(suspects, [cell.command]);
}

/** The choices that hide rows which the policies of a lost statement look up in other tables. */
export function choicesHidingLookups<C extends HasRemedy>(
  original: Analysis,
  choices: readonly C[],
  { entry }: Loss,
): C[] {
  if (entry.kind !== "statement") return [];
  const { catalog, program } = original.schema;
  const { relation, command } = entry;
  const read = (program.relations.get(relation.oid)?.policies ?? [])
    .filter((_, index) => commandsOf(must(relation.policies[index])).includes(command))
    .flatMap(({ using, withCheck }) => [using, withCheck])
    .flatMap((clause) => (clause ? [...directEffectsOf(catalog, clause).reads] : []));
  const others = keysOf(
    original,
    read.filter((oid) => oid !== relation.oid),
  );
  return affecting(editing(original, choices, { layers: [others] }) ?? [], ["select"]);
}

/** The choices to blame for a call that stops working. */
export function choicesBreaking<C extends HasRemedy>(
  original: Analysis,
  choices: readonly C[],
  { objects, commands }: BrokenCall,
): readonly C[] {
  return onCommands(nearestChoices(original, choices, layersFrom(original, [objects])), commands);
}

/** Of several remedies on one table, those that leave these commands' policies alone are the less likely. */
function onCommands<C extends HasRemedy>(suspects: readonly C[], commands: readonly Command[]): readonly C[] {
  const likely = affecting(suspects, commands);
  return likely.length > 0 ? likely : suspects;
}

function affecting<C extends HasRemedy>(choices: readonly C[], commands: readonly Command[]): C[] {
  return choices.filter(({ remedy }) =>
    remedy.edits.some((edit) => {
      const own = "command" in edit ? edit.command && [edit.command] : "policy" in edit && commandsOf(edit.policy);
      return edit.kind !== "helper" && (!own || own.some((command) => commands.includes(command)));
    }),
  );
}

function editing<C extends HasRemedy>(
  original: Analysis,
  choices: readonly C[],
  { layers }: DependencyLayers,
): C[] | null {
  const changing = choices.map((choice) => ({ choice, keys: targetsOf(original, choice.remedy) }));
  for (const layer of layers) {
    const found = changing.filter(({ keys }) => layer.some((key) => keys.has(key)));
    if (found.length > 0) return found.map(({ choice }) => choice);
  }
  return null;
}
