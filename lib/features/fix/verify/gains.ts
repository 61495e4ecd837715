/** Hiding rows can open access: a `not exists` on a list of bans passes once the caller can't see the list. */

import { COMMANDS, type Command } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { Direction } from "../../../diagnose/changes/direction";
import { relationOf, tableName } from "../../../schema/catalog/lookup";
import type { Oid, Relation } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { sideOf } from "../../../verify/compare/side";
import { Counterparts } from "./counterparts";

export interface Gain {
  /** The original's tables whose rows are now hidden from the code that was to refuse. */
  readonly hidden: readonly Oid[];
  readonly why: string;
}

/** Errors of a BROKEN cell. A fix is meant to open a command that failed with one of these. */
const WAS_BROKEN = /infinite recursion|stack depth|permission denied/;

/** Replayed examples of a command that allows more, although its own policies are as they were. */
export async function gainsIn(before: Analysis, after: Analysis): Promise<Gain[]> {
  const back = new Counterparts(after, before);
  const tables = [...after.intent.tables.keys()].map((oid) => relationOf(after.schema.catalog, oid));
  const was = (table: Relation): Relation => must(back.of(table), "a table before a fix");
  const isChanged = (table: Relation, command: Command): boolean =>
    guardOf(table, command) !== guardOf(was(table), command);
  const narrowed = tables.filter((table) => isChanged(table, "select"));
  if (narrowed.length === 0) return [];

  const wider = new Direction("wider", await sideOf(after), await sideOf(before));
  const gains: Gain[] = [];
  for (const table of tables) {
    for (const command of COMMANDS) {
      const read = readsBy(after, table, command);
      const hidden = narrowed.filter(({ oid }) => read.has(oid)).map((one) => was(one).oid);
      if (hidden.length === 0 || isChanged(table, command)) continue;
      const change = (await wider.directExcessesIn(table, command)).find(({ refusal }) => !WAS_BROKEN.test(refusal));
      const why = `It hides rows that a check on ${tableName(table)} looks for, so that check lets more through: ${change?.title} Make the check in a security definer function first.`;
      if (change) gains.push({ hidden, why });
    }
  }
  return gains;
}

function guardOf({ rlsEnabled, rlsForced, policies }: Relation, command: Command): string {
  const own = policies.filter((policy) => policy.command === command || policy.command === "all");
  const clauses = own.map(({ permissive, roles, using, withCheck }) => [permissive, roles, using?.sql, withCheck?.sql]);
  return JSON.stringify([rlsEnabled, rlsForced, clauses]);
}

/** The tables that a command's policies and triggers look at. */
function readsBy({ schema: { program, effects } }: Analysis, table: Relation, command: Command): Set<Oid> {
  const { policies, triggers } = must(program.relations.get(table.oid));
  const code = [
    ...policies.flatMap(({ using, withCheck }, index) =>
      [command, "all"].includes(table.policies[index]?.command ?? "") ? [using, withCheck] : [],
    ),
    ...triggers.flatMap(({ body }, index) =>
      table.triggers[index]?.commands.includes(command) ? [body.statements] : [],
    ),
  ];
  return new Set(code.flatMap((piece) => (piece ? [...effects.of(piece).reads] : [])));
}
