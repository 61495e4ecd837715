/** The objects that a table's verdicts depend on. This over-approximates, by following every reference. */

import { COMMANDS } from "../../../core/types";
import { keyOf } from "../../../schema/catalog/keys";
import { relationOf, rootOf } from "../../../schema/catalog/lookup";
import type { Oid, Relation } from "../../../schema/catalog/types";
import { objectOf, oidsIn, usedBy } from "../../../verify/checks/cache/dependencies";
import { tablesDeciding } from "../../../verify/checks/escalation";
import { memoized } from "../../../verify/checks/memo";
import type { Analysis } from "../../../verify/checks/types";
import type { EntryPoint } from "../../../verify/routes/entry-points";

/** The tables whose writes can reach this one by foreign keys' actions. */
function cascadingInto({ schema: { catalog } }: Analysis, table: Relation): Relation[] {
  const found = new Set([table]);
  for (const { foreignKeys } of found)
    for (const { target, onDelete, onUpdate } of foreignKeys)
      if (onDelete !== "none" || onUpdate !== "none") found.add(rootOf(catalog, relationOf(catalog, target)));
  return [...found].slice(1);
}

function isReadByOwnPolicies({ schema: { program, effects } }: Analysis, { oid }: Relation): boolean {
  const clauses = program.relations.get(oid)?.policies.flatMap(({ using, withCheck }) => [using, withCheck]) ?? [];
  return clauses.some((expr) => expr && effects.of(expr).reads.has(oid));
}

function entriesInto(analysis: Analysis, table: Relation): readonly EntryPoint[] {
  return memoized(analysis, `fix entries ${table.oid}`, () => {
    const { routes } = analysis;
    const intent = analysis.intent.tables.get(table.oid);
    const deciding = COMMANDS.flatMap((command) => {
      const cell = intent && { table, command, intent };
      if (!cell) return [];
      // An inferred rule also rests on who can come to pass the tests of the cell's routes.
      const tested =
        cell.intent.rules[command].source === "inferred"
          ? routes.to(table, command).flatMap(({ effects }) => [...effects.reads])
          : [];
      return [
        ...tablesDeciding(analysis, cell),
        ...tested.filter((oid) => oid !== table.oid || isReadByOwnPolicies(analysis, table)),
      ];
    });
    const writers = deciding.length > 0 ? routes.writing(new Set(deciding)) : [];
    return [...new Set([...COMMANDS.flatMap((command) => routes.to(table, command)), ...writers])];
  });
}

export interface DependencyLayers {
  /** The keys of objects, in layers from the table itself outwards. */
  readonly layers: readonly (readonly string[])[];
}

/** The transitive dependencies of `starts`, breadth first. Each start's layers come after those of the one before. */
export function layersFrom(analysis: Analysis, starts: readonly (readonly Oid[])[]): DependencyLayers {
  const { catalog } = analysis.schema;
  const seen = new Set<Oid>();
  const layers: string[][] = [];
  for (const start of starts) {
    for (let layer = start; layer.length > 0; ) {
      const fresh = [...new Set(layer)].filter((oid) => !seen.has(oid));
      for (const oid of fresh) seen.add(oid);
      const objects = fresh.flatMap((oid) => catalog.relations.get(oid) ?? catalog.routines.get(oid) ?? []);
      layers.push(objects.map((object) => keyOf(catalog, object)));
      layer = objects.flatMap(({ oid }) => usedBy(analysis, oid));
    }
  }
  return { layers };
}

export function dependenciesOfTable(analysis: Analysis, table: Relation): DependencyLayers {
  return memoized(analysis, `fix basis ${table.oid}`, () => {
    const sources = [table, ...cascadingInto(analysis, table)];
    const conditions = sources.flatMap(({ oid }) => {
      const intent = analysis.intent.tables.get(oid);
      if (!intent) return [];
      const { rules, visible, protections } = intent;
      return [
        ...Object.values(rules),
        ...visible.map(({ to }) => to),
        ...protections.flatMap(({ unless }) => unless ?? []),
      ];
    });
    const entries = sources.flatMap((source) => entriesInto(analysis, source));
    return layersFrom(analysis, [
      [table.oid],
      entries.map(objectOf),
      [
        ...sources.map(({ oid }) => oid),
        ...conditions.flatMap(({ expr }) => oidsIn(analysis.schema.effects.of(expr))),
        ...[...new Set(entries)].flatMap(({ effects }) => oidsIn(effects)),
      ],
    ]);
  });
}
