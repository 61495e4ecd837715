import { AppDraft } from "./draft";
import { addFunction } from "./functions";
import { addGap } from "./gaps";
import type { App } from "./model";
import { enforce } from "./policies";
import { designTable } from "./tables";
import { addStampingTrigger, addWritingTrigger } from "./triggers";
import { addReport, addViews } from "./views";

const GAP_EVERY = 8;

/** A random intent, and a schema that tries to enforce it and sometimes slips. The seed decides all of it. */
export function generateApp(seed: number): App {
  const draft = new AppDraft(seed);
  const { dice } = draft;
  const tables = draft.tableNames.map((name) => designTable(draft, name));
  for (const table of tables) enforce(draft, table);
  if (dice.chance(22)) addViews(draft, dice.pick(tables));
  if (dice.chance(10)) addReport(draft, dice.pick(tables), dice.pick(tables));
  if (dice.chance(40)) addFunction(draft, dice.pick(tables));
  if (dice.chance(12)) addStampingTrigger(draft, dice.pick(tables));
  const [source, target] = dice.sample(tables, 2);
  if (source && target && dice.chance(18)) addWritingTrigger(draft, source, target);
  if (seed % GAP_EVERY === GAP_EVERY / 2) addGap(draft, dice.pick(tables).name);
  return { seed, tables, parts: draft.parts, steps: draft.steps };
}
