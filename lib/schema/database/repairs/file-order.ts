/** Puts misdated migrations in an order in which they can run. */

import type { LoadStep } from "../plan";
import { createdBy, objectKey, objectNamedBy, plainSteps, tableOf, tablesReferencedBy, wordingOf } from "./definitions";

type File = readonly LoadStep[];

export interface FileMove {
  /** The first statement that couldn't run before the moved file, and the statement that it needs there. */
  readonly needing: LoadStep;
  readonly creating: LoadStep;
  /** Between the moved files and the files that they passed. */
  readonly conflicts: readonly OrderConflict[];
}

/** Two statements that define one object differently, in files whose true order is not known. */
export interface OrderConflict {
  readonly overridden: LoadStep;
  readonly winner: LoadStep;
}

/**
 * A file that acts on a table or policy must have run after the file that creates it with a plain CREATE. That file is
 * moved up, with the files that it needs. IF NOT EXISTS proves no such order, as the object may have existed already.
 */
export function inDependencyOrder(given: readonly File[]): { files: readonly File[]; moves: FileMove[] } {
  if (given.length < 2) return { files: given, moves: [] };
  const creations = new Map(given.map((file) => [file, creationsIn(file)]));
  const created = new Set<string>();
  const files: File[] = [];
  const moves: FileMove[] = [];
  const pending = [...given];
  const emit = (file: File): void => {
    files.push(file);
    pending.splice(pending.indexOf(file), 1);
    for (const key of creations.get(file)?.keys() ?? []) created.add(key);
  };
  const unmetNeeds = (file: File): { needing: LoadStep; key: string; creator: File }[] =>
    file.flatMap((needing) =>
      needsOf(needing).flatMap((key) => {
        if (created.has(key) || creations.get(file)?.has(key)) return [];
        const creator = pending.find((other) => creations.get(other)?.has(key));
        return creator ? [{ needing, key, creator }] : [];
      }),
    );
  for (let file = pending[0]; file; file = pending[0]) {
    for (const { needing, key, creator } of unmetNeeds(file)) {
      const creating = creations.get(creator)?.get(key);
      const between = pending.slice(0, pending.indexOf(creator) + 1).flat();
      if (created.has(key) || !creating || !isPlainCreation(creating, key, between, creator)) continue;
      const needed = new Set([creator]);
      for (const one of needed) for (const need of unmetNeeds(one)) needed.add(need.creator);
      // Files that need each other are left to the repair of single statements.
      if (needed.has(file)) continue;
      const moved = pending.filter((other) => needed.has(other));
      const follows = (other: File): boolean => unmetNeeds(other).some((need) => needed.has(need.creator));
      const passed = pending
        .slice(1, pending.indexOf(creator))
        .filter((other) => !needed.has(other) && !follows(other));
      moves.push({ needing, creating, conflicts: orderConflicts(moved.flat(), passed.flat()) });
      while (moved.length > 0) {
        const next = Math.max(
          0,
          moved.findIndex((other) => unmetNeeds(other).length === 0),
        );
        for (const one of moved.splice(next, 1)) emit(one);
      }
    }
    emit(file);
  }
  return { files, moves };
}

/**
 * Supabase's CLI compares names byte by byte, so it runs `10_b` before `2_a`, and `20240102120000_b` before
 * `20240102_a`. Files that were pushed one at a time ran as they were written. These are the conflicts between the two.
 */
export function cliOrderConflicts(files: readonly File[]): OrderConflict[] {
  const named = files.flatMap((file) => {
    const name = /(?:^|\/)supabase\/migrations\/(\d+_[^/]*)$/.exec(file[0]?.statement.location.file ?? "")?.[1];
    return name ? { file, name, digits: name.indexOf("_") } : [];
  });
  return named.flatMap((first, at) => {
    const passed = named.slice(at + 1).filter(({ name, digits }) => digits !== first.digits && name < first.name);
    return passed.length > 0
      ? orderConflicts(
          first.file,
          passed.flatMap(({ file }) => file),
        )
      : [];
  });
}

/** The conflicts between two runs of statements, of which `first` is applied first. */
export function orderConflicts(first: readonly LoadStep[], second: readonly LoadStep[]): OrderConflict[] {
  const winners = lastDefinitions(second);
  return [...lastDefinitions(first)].flatMap(([key, overridden]) => {
    const winner = winners.get(key);
    return winner && wordingOf(winner) !== wordingOf(overridden) ? [{ overridden, winner }] : [];
  });
}

/** The last statement on each policy, trigger, function and view, and on each table's row-level security. */
export function lastDefinitions(steps: readonly LoadStep[]): Map<string, LoadStep> {
  return new Map(
    steps.flatMap(plainSteps).flatMap((step): [string, LoadStep][] => {
      const subject = objectNamedBy(step);
      const isReplaceable = ["policy", "trigger", "function", "view"].includes(step.head.object ?? "");
      const switchesRls = /\b(en|dis)able\s+row\s+level\s+security$/i.test(step.statement.text);
      return subject && (isReplaceable || switchesRls) ? [[objectKey(subject), step]] : [];
    }),
  );
}

function creationsIn(file: File): Map<string, LoadStep> {
  const entries = file
    .flatMap(plainSteps)
    .flatMap((step) => createdBy(step).map((one) => [objectKey(one), step] as const));
  return new Map(entries.reverse());
}

/** Whether the statement would fail if its object existed. One that follows a DROP of the object would not. */
function isPlainCreation(creating: LoadStep, key: string, steps: readonly LoadStep[], file: File): boolean {
  const dropsIt = (step: LoadStep): boolean => {
    const subject = objectNamedBy(step);
    return step.head.verb === "drop" && subject !== null && objectKey(subject) === key;
  };
  const isPolicy = creating.head.object === "policy";
  const before = (isPolicy ? file : steps).slice(0, (isPolicy ? file : steps).indexOf(creating));
  return creating.head.verb === "create" && !creating.head.guarded && file.includes(creating) && !before.some(dropsIt);
}

function needsOf(step: LoadStep): string[] {
  const { verb, object, guarded } = step.head;
  if (verb !== "create" && guarded) return [];
  const subject = objectNamedBy(step);
  const table = verb === "create" && object === "table" ? null : tableOf(step);
  const tables = [...(table ? [table] : []), ...(object === "table" ? tablesReferencedBy(step) : [])];
  const policies = object === "policy" && verb === "alter" && subject ? [subject] : [];
  return [...tables.map((name) => objectKey({ kind: "relation", name })), ...policies.map(objectKey)];
}
