/** The ways for a step to show the caller a row. */
import { permittedColumns } from "../../schema/catalog/privileges";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { Copy } from "../encode/execution";
import { gapIsElevated } from "../encode/gaps";
import { passesPolicies } from "../encode/policies";
import { once } from "../encode/request";
import type { SymbolicRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import type { State } from "../encode/state";
import { taintOf } from "../encode/value";
import { trustableOf } from "../routes/entry-points";
import { encodeStep, type SymbolicStep } from "../routes/step";
import { permits } from "./rule";
import type { Analysis, Cell } from "./types";
import type { Alternative } from "./violations";

const READS = { violation: { kind: "row" }, effect: null } as const;

/** Puts a stored row in the spotlight. Each column must stay hidden unless the select rule or `visible` shows it. */
export function taintRow(context: EncodingContext, { table, intent }: Cell, target: SymbolicRow): Term {
  const { terms } = context;
  const isDenied = terms.not(permits(context, intent.rules.select, target));
  const hidden = new Map<string, Term>();
  for (const [index, { name }] of table.columns.entries()) {
    const shown = intent.visible
      .filter(({ columns }) => columns.includes(index))
      .map(({ to }) => permits(context, to, target));
    hidden.set(name, terms.not(terms.or(...shown)));
  }
  context.taintSource = { table, id: target.id, hidden: (column) => hidden.get(column) ?? TRUE };
  return isDenied;
}

/** The step passes on a hidden column of the row in the spotlight, or copies it to a row that the caller can select. */
export function readViolations(action: SymbolicStep, target: SymbolicRow): Alternative[] {
  const { context, copies } = action.run;
  const isSelectable = ({ table, row }: NonNullable<Copy["into"]>): Term => {
    const readable = permittedColumns(context.catalog, context.caller, table, "select");
    const carries = taintOf(context, ...readable.map((index) => row.get(index)));
    if (carries === FALSE) return FALSE;
    return context.terms.and(
      carries,
      passesPolicies(table, "select", "using", row, callerScope(context, stateAfter(action))),
    );
  };
  return [
    { ...READS, target, when: action.reveals },
    ...copies.map(({ guard, into }) => ({
      ...READS,
      target,
      when: context.terms.and(guard, into ? isSelectable(into) : TRUE),
      copiedTo: into?.table ?? null,
    })),
  ];
}

/** The step copies a hidden column to a table, from which a view or a function then shows it. */
export function relayedReads({ routes, schema }: Analysis, action: SymbolicStep, target: SymbolicRow): Alternative[] {
  const { context, copies } = action.run;
  const { terms } = context;
  const tables = new Set(copies.flatMap(({ into }) => into?.table ?? []));
  return [...tables].flatMap((table) => {
    const isCopied = terms.or(...copies.filter(({ into }) => into?.table === table).map(({ guard }) => guard));
    const readers = routes.entries.filter((entry) => {
      const object = trustableOf(entry);
      const isRead = entry.kind === "call" || (entry.kind === "statement" && entry.command === "select");
      if (!object || !isRead || !entry.roles.includes(context.caller) || !entry.effects.reads.has(table.oid))
        return false;
      if (!schema.trusted.has(object.oid)) return gapIsElevated(entry.effects, table, callerScope(context));
      context.trustedUsed.add(object.oid);
      return false;
    });
    return readers.map((entry): Alternative => {
      const readBy = once(() => encodeStep(context, entry, stateAfter(action)));
      const shows = context.deferred("shows the copy", () => terms.and(readBy().reveals, readBy().succeeds));
      return { ...READS, target, when: terms.and(isCopied, shows), copiedTo: table, readBy };
    });
  });
}

/** What the caller's next statement finds. */
export function stateAfter({ run }: SymbolicStep): State {
  return { ...run.state, settings: new Map() };
}
