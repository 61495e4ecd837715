import { COMMANDS } from "../../core/types";
import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import type { Expr } from "../../program/ir/types";
import { relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { objectOf } from "../checks/cache/dependencies";
import { QueryCache } from "../checks/cache/query-cache";
import { isExempt, permits, permitsUpdate } from "../checks/rule";
import type { Analysis, Cell } from "../checks/types";
import type { EncodingContext } from "../encode/context";
import { holds } from "../encode/expression";
import { projectRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { same } from "../encode/value";
import { type EntryPoint, entryKey, isDirect, trustableOf } from "../routes/entry-points";
import { SchemaComparison } from "./comparison";
import type { ComparisonCause, ExampleRefusal } from "./decision";
import type { TableAccess } from "./dependencies";
import type { ComparedRoute } from "./excess";
import { SchemaPair } from "./pair";
import type { RequiredAccess } from "./required-access";
import { sideOf } from "./side";

export interface KeptOptions {
  /**
   * What must be kept in a cell, as a condition on `before`'s schema. For a plain SELECT it replaces the `visible`
   * lines too. If it returns undefined, the cell's rule applies.
   */
  readonly rule: (cell: Cell) => Condition | undefined;
  /** Tests of the caller that `before` already has, for access to a table. Callers whose claims make one of them raise are left out. */
  readonly assumedToRun: (table: Relation) => readonly Expr[];
  /** Routes that need not be kept, and get no answer. */
  readonly isConceded: (route: ComparedRoute) => boolean;
  /** Routes that may stay unproved. Once a few of them have, the others are only compared by their definitions. */
  readonly isBestEffort: (route: ComparedRoute) => boolean;
}

/** An undecided route costs a whole budget or several replays, and a schema that has a few tends to have many. */
const MAX_UNDECIDED = 4;

/** A route on which one role lost access, or on which keeping it could not be proved. */
export interface NotKept extends ComparedRoute {
  /** Why keeping it is unproved. Null if the loss is certain. */
  readonly cause: ComparisonCause | null;
  /** How the new schema refused the example, if there is one. */
  readonly refusal: ExampleRefusal | null;
  /** For a write that is let through: the changes that its triggers may meet. */
  readonly changesMet: readonly TableAccess[];
}

/**
 * Proves that `after` allows, by the same route, whatever `before` and its intent both allow. Returns a loss for each
 * entry point where that fails. Both databases must be open, so one comes from `load` and the other from `loadBeside`.
 */
export async function accessNotKept(before: Analysis, after: Analysis, options: KeptOptions): Promise<NotKept[]> {
  const pair = new SchemaPair(await sideOf(before), await sideOf(after));
  const comparison = new SchemaComparison(pair, intendedAccess(before, options), "kept");
  const cache = QueryCache.of(after);
  const cells = cellsOf(before);
  const conceded = cells.filter((cell) => options.rule(cell));
  let undecided = 0;
  const fateOf = async (route: ComparedRoute): Promise<Fate> => {
    const isSpent = undecided >= MAX_UNDECIDED && options.isBestEffort(route);
    const decision = await (isSpent ? comparison.askBriefly(route) : comparison.ask(route));
    if (decision.kind === "covered") return "kept";
    const isClosed = pair.twinEntry(route.entry, route.role) === undefined;
    return {
      cause: decision.kind === "open" && !isClosed ? decision.cause : null,
      refusal: decision.kind === "exceeds" ? decision.example.refusal : null,
      changesMet: await comparison.changesMetBy(route),
    };
  };

  // An undecided best-effort route doesn't stand in for a route that must be proved.
  const standsFor = (loss: NotKept, route: ComparedRoute): boolean =>
    loss.entry === route.entry && (!loss.cause || !options.isBestEffort(loss) || options.isBestEffort(route));

  const found: NotKept[] = [];
  for (const route of cells.flatMap((cell) => comparison.routesTo(cell))) {
    if (options.isConceded(route) || found.some((loss) => standsFor(loss, route))) continue;
    const { cell, entry, role } = route;
    const demanded = conceded
      .filter(({ table }) => table === cell.table || entry.effects.anything || entry.effects.writes.has(table.oid))
      .map((one) => [one.table.oid, one.command, options.rule(one)?.sql]);
    const key = JSON.stringify([
      "kept",
      cell.table.oid,
      cell.command,
      objectOf(entry),
      entryKey(entry),
      role,
      demanded,
    ]);
    const fate = cache?.recall<Fate>(key) ?? (await fateOf(route));
    cache?.keep(before, key, fate, { table: cell.table, entries: [entry] }, true);
    if (fate === "kept") continue;
    found.push({ ...route, ...fate });
    if (fate.cause && options.isBestEffort(route)) undecided++;
  }
  return found;
}

type Fate = "kept" | Pick<NotKept, "cause" | "refusal" | "changesMet">;

function cellsOf({ schema, intent }: Analysis): Cell[] {
  return [...intent.tables.values()].flatMap((own) =>
    COMMANDS.map((command) => ({ table: relationOf(schema.catalog, own.table), command, intent: own })),
  );
}

/** What the rules permit, and all that a trusted function or view does. */
function intendedAccess({ schema, intent }: Analysis, options: KeptOptions): RequiredAccess {
  const isTrusted = (entry: EntryPoint): boolean => schema.trusted.has(trustableOf(entry)?.oid ?? -1);
  const ruleOf = (cell: Cell): Condition => options.rule(cell) ?? cell.intent.rules[cell.command];
  // Each test is encoded only for the side effect, which is that its casts are then assumed to succeed.
  const assumeCasts = (context: EncodingContext, table: Relation): unknown =>
    context.cached(`assumed to run ${table.oid}`, () =>
      options.assumedToRun(table).map((test) => holds(test, { ...callerScope(context), seesAll: true })),
    );
  return {
    isByRoute: true,
    read(context, entry, cell, row, column): Term {
      assumeCasts(context, cell.table);
      if (isTrusted(entry)) return TRUE;
      const visible = options.rule(cell) && isDirect(schema, entry, cell.table, "select") ? [] : cell.intent.visible;
      const audiences = visible.filter(({ columns }) => columns.includes(column)).map(({ to }) => to);
      return context.terms.or(
        ...[ruleOf(cell), ...audiences].map((rule) =>
          context.cached(`permits ${rule.sql}`, () => permits(context, rule, row)),
        ),
      );
    },
    write(context, entry, write): Term {
      assumeCasts(context, write.table);
      const { command, old, new: row } = write;
      const table = rootOf(schema.catalog, write.table);
      const own = intent.tables.get(table.oid);
      // The insert rule doesn't judge what signing up stores.
      if (!own || isTrusted(entry) || entry.kind === "account") return TRUE;
      const rule = ruleOf({ table, command, intent: own });
      const [was, is, defaults] = [old, row, write.defaults].map((one) => one && projectRow(one, write.table, table));
      const reference = was ?? defaults;
      const protections = own.protections.filter(({ kind }) => old || kind === "locked");
      const kept = protections.map((protection) =>
        is && reference
          ? context.terms.or(
              context.terms.and(
                ...protection.columns.map((column) => same(context, reference.get(column), is.get(column))),
              ),
              isExempt(context, protection, was ?? null, is),
            )
          : TRUE,
      );
      return context.terms.and(
        was && is ? permitsUpdate(context, rule, was, is) : permits(context, rule, must(was ?? is)),
        ...kept,
      );
    },
    condition: (entry, cell) =>
      isDirect(schema, entry, cell.table, cell.command) &&
      (cell.command !== "select" || cell.intent.visible.length === 0)
        ? ruleOf(cell)
        : null,
  };
}
