import { COMMANDS } from "../../lib/core/types";
import type { Run } from "../support/native-postgres";
import type { Disagreement } from "./compare";
import type { App, DroppablePart, ModelBranch, Table } from "./generator/model";
import { bruteForce } from "./oracle";
import { verdictsOn } from "./verdicts";
import type { World } from "./worlds";

const NOBODY: readonly ModelBranch[] = [{ intent: "nobody", sql: "false", isPlain: true }];

type Edit = (app: App, world: World) => readonly [App, World];

/** Drops every rule, piece of the schema and row that the disagreement can do without. */
export async function shrink(run: Run, disagreement: Disagreement): Promise<Disagreement> {
  const { app, world, violation, result } = disagreement;
  const { cell } = violation.reach;
  const steps = app.steps.filter((_, number) => violation.moves.some(({ step }) => step === number));
  const withTable =
    (name: string, change: (table: Table) => Partial<Table>): Edit =>
    (app, world) => [
      { ...app, tables: app.tables.map((table) => (table.name === name ? { ...table, ...change(table) } : table)) },
      world,
    ];
  const without = (app: App, isDropped: (part: DroppablePart) => boolean) =>
    app.parts.filter((part) => !isDropped(part));
  const dropTables = app.tables.toReversed().map(
    ({ name }): Edit =>
      (app, world) => [
        {
          ...app,
          tables: app.tables.filter((table) => table.name !== name),
          parts: without(app, ({ sql }) => sql.includes(name)),
        },
        { ...world, stored: world.stored.filter(({ tab }) => tab !== name) },
      ],
  );
  const edits: Edit[] = [
    (app, world) => [{ ...app, steps }, world],
    ...dropTables,
    ...app.tables.flatMap(({ name }) => [
      withTable(name, ({ rules }) => ({
        rules: {
          ...rules,
          ...Object.fromEntries(
            COMMANDS.filter((other) => `${name} ${other}` !== cell).map((other) => [other, NOBODY]),
          ),
        },
      })),
      withTable(name, () => ({ protection: null, visibleTo: null })),
    ]),
    // Later parts use earlier ones.
    ...app.parts
      .filter(({ sql }) => !sql.startsWith("create table"))
      .toReversed()
      .map(
        (dropped): Edit =>
          (app, world) => [{ ...app, parts: without(app, (part) => part === dropped) }, world],
      ),
    ...dropTables,
    ...world.stored.map(
      (dropped): Edit =>
        (app, world) => [app, { ...world, stored: world.stored.filter((row) => row !== dropped) }],
    ),
  ];

  let smallest = disagreement;
  for (const edit of edits) {
    const [app, world] = edit(smallest.app, smallest.world);
    // An edit may leave SQL or an intent that doesn't load.
    const findings = await bruteForce(run, [{ app, cells: [cell], worlds: [world], isThorough: true }]).catch(() => []);
    const [violation] = findings[0]?.violations ?? [];
    if (!violation) continue;
    const same = app === smallest.app ? smallest.result : (await verdictsOn(app).catch(() => null))?.get(cell);
    if (same?.verdict === result.verdict && same.reason === result.reason)
      smallest = { app, world, violation, result: same };
  }
  return smallest;
}
