/** The ways for a step to show the caller a row. */
import { permittedColumns } from "../../schema/catalog/privileges";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { gapIsElevated } from "../encode/gaps";
import { passesPolicies } from "../encode/policies";
import { once } from "../encode/request";
import type { Row } from "../encode/rows";
import type { Copy } from "../encode/run";
import { callerScope } from "../encode/scope";
import type { State } from "../encode/state";
import { taintOf } from "../encode/value";
import type { World } from "../encode/world";
import { type Action, act } from "../routes/action";
import { trustableOf } from "../routes/entries";
import { permits } from "./rule";
import type { Analysis, Cell } from "./types";
import type { Alternative } from "./violations";

const READS = { violation: { kind: "row" }, effect: null } as const;

/** Puts a stored row in the spotlight. Each column must stay hidden unless the select rule or `visible` shows it. */
export function spotlightRow(world: World, { table, intent }: Cell, target: Row): Term {
  const { terms } = world;
  const isDenied = terms.not(permits(world, intent.rules.select, target));
  const hidden = new Map<string, Term>();
  for (const [index, { name }] of table.columns.entries()) {
    const shown = intent.visible
      .filter(({ columns }) => columns.includes(index))
      .map(({ to }) => permits(world, to, target));
    hidden.set(name, terms.not(terms.or(...shown)));
  }
  world.spotlight = { table, id: target.id, hidden: (column) => hidden.get(column) ?? TRUE };
  return isDenied;
}

/** The step passes on a hidden column of the row in the spotlight, or copies it to a row that the caller can select. */
export function readViolations(action: Action, target: Row): Alternative[] {
  const { world, copies } = action.run;
  const isSelectable = ({ table, row }: NonNullable<Copy["into"]>): Term => {
    const readable = permittedColumns(world.catalog, world.caller, table, "select");
    const carries = taintOf(world, ...readable.map((index) => row.get(index)));
    if (carries === FALSE) return FALSE;
    return world.terms.and(
      carries,
      passesPolicies(table, "select", "using", row, callerScope(world, stateAfter(action))),
    );
  };
  return [
    { ...READS, target, when: action.reveals },
    ...copies.map(({ guard, into }) => ({
      ...READS,
      target,
      when: world.terms.and(guard, into ? isSelectable(into) : TRUE),
      copiedTo: into?.table ?? null,
    })),
  ];
}

/** The step copies a hidden column to a table, from which a view or a function then shows it. */
export function relayedReads({ routes, schema }: Analysis, action: Action, target: Row): Alternative[] {
  const { world, copies } = action.run;
  const { terms } = world;
  const tables = new Set(copies.flatMap(({ into }) => into?.table ?? []));
  return [...tables].flatMap((table) => {
    const isCopied = terms.or(...copies.filter(({ into }) => into?.table === table).map(({ guard }) => guard));
    const readers = routes.entries.filter((entry) => {
      const object = trustableOf(entry);
      const isRead = entry.kind === "call" || (entry.kind === "statement" && entry.command === "select");
      if (!object || !isRead || !entry.roles.includes(world.caller) || !entry.reach.reads.has(table.oid)) return false;
      if (!schema.trusted.has(object.oid)) return gapIsElevated(entry.reach, table, callerScope(world));
      world.reliedOn.add(object.oid);
      return false;
    });
    return readers.map((entry): Alternative => {
      const readBy = once(() => act(world, entry, stateAfter(action)));
      const shows = world.deferred("shows the copy", () => terms.and(readBy().reveals, readBy().succeeds));
      return { ...READS, target, when: terms.and(isCopied, shows), copiedTo: table, readBy };
    });
  });
}

/** What the caller's next statement finds. */
export function stateAfter({ run }: Action): State {
  return { ...run.state, settings: new Map() };
}
