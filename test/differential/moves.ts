import { type App, columnsIn, hasTriggers, type Step } from "./generator/model";
import { allArguments, type World, type WorldRow } from "./worlds";

/** A step with its input, as `oracle.move`. */
export interface Move {
  readonly step: number;
  readonly input: Partial<WorldRow>;
  readonly cell: string;
  /** It can't write, so there is nothing to compare or undo. */
  readonly is_read: boolean;
  /** A filtered read shows no more than the whole read before it, so it is run only if that one failed. */
  readonly is_fallback: boolean;
}

const BY_ID = " where id = $.id";

/** What to try in each world: every move that could bear on the cells, once. Rules read the `deciding` tables. */
export function movesOf(app: App, cells: readonly string[], deciding: ReadonlySet<string>): (world: World) => Move[] {
  const hasSideEffects = ({ command }: Step) =>
    hasTriggers(app) || (command === "delete" && app.tables.some(({ parent }) => parent));
  const hasStatementTriggers = app.parts.some(({ sql }) => sql.includes("for each statement"));

  const makers = app.steps.flatMap((step, number) => {
    const cell = `${step.table} ${step.command}`;
    const isFunction = step.via?.kind === "function";
    const isRead = step.command === "select" && !isFunction;
    const bearsOnOthers = isFunction || (!isRead && (hasSideEffects(step) || deciding.has(step.table)));
    if (!isPresent(app, step) || !(cells.includes(cell) || bearsOnOthers)) return [];

    const columns = columnsIn(step.sql);
    const own =
      isFunction || columns.every((column) => column === "id" || column === "body") ? allArguments(step) : null;
    const needsRow = isRead ? !step.via : /^(update|delete) /.test(step.sql) && !hasStatementTriggers;
    const isFallback = isRead && step.sql === app.steps[number - 1]?.sql + BY_ID;
    return (world: World): Move[] => {
      const ids = world.stored.filter(({ tab }) => tab === step.table).map(({ id }) => id);
      const hasRow = ({ id }: WorldRow) => (step.sql.includes(BY_ID) ? ids.includes(id) : ids.length > 0);
      const inputs = (own ?? world.inputs)
        .filter((row) => row.tab === step.table && (!needsRow || hasRow(row)))
        .map((row) => Object.fromEntries(columns.map((column) => [column, row[column]])));
      const distinct = new Map(inputs.map((input) => [JSON.stringify(input), input]));
      return [...distinct.values()].map((input) => ({
        step: number,
        input,
        cell,
        is_read: isRead,
        is_fallback: isFallback,
      }));
    };
  });
  return (world) => makers.flatMap((make) => make(world));
}

function isPresent({ parts }: App, { via }: Step): boolean {
  return !via || parts.some(({ sql }) => sql.startsWith(`create ${via.kind} ${via.name}`));
}
