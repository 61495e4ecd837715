import { unreachable } from "../../core/unreachable";
import { partOf } from "../../program/intent/infer/naming";
import type { Condition, TableIntent } from "../../program/intent/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { defaultValue } from "../encode/new-row";
import { columnOf, type Row } from "../encode/rows";
import type { WriteCommand } from "../encode/run";
import { callerScope } from "../encode/scope";
import { hasToken, sessionOf } from "../encode/session";
import { type Change, EMPTY, type State } from "../encode/state";
import { same, type Tuple } from "../encode/value";
import type { World } from "../encode/world";
import { remember } from "./memo";
import { anyRow, isExempt, mayHold, permits, permitsUpdate } from "./rule";
import type { Analysis } from "./types";

/** The branches of a declared rule that say more than `owner`, `authenticated` or `public`, however spelled. */
function explicitBranches(analysis: Analysis, table: Relation, command: WriteCommand): readonly Condition[] {
  const intent = analysis.intent.tables.get(table.oid);
  const rule = intent?.rules[command];
  if (!intent || rule?.source !== "declared") return [];
  const roles = analysis.intent.callers.roles;
  const signedIn = roles.includes("authenticated") ? ["authenticated"] : roles;
  const saysMoreThan = (branch: Condition, owns: Owning): boolean =>
    signedIn.some((role) =>
      mayHold(analysis.schema, role, (world) => {
        const [old, row] = [anyRow(world, table), anyRow(world, table)];
        const isDenied = world.terms.not(permits(world, branch, row, undefined, old));
        return world.terms.and(owns(world, old), owns(world, row), isDenied);
      }),
    );
  return remember(analysis, `branches ${table.oid} ${command}`, () =>
    rule.branches.filter((branch) => meaningsOfOwner(table, intent).every((owns) => saysMoreThan(branch, owns))),
  );
}

type Owning = (world: World, row: Tuple) => Term;

/** Without a `tenant`, `user_id = auth.uid()` is still no more than `owner` spelled out. */
function meaningsOfOwner(table: Relation, { ownership }: TableIntent): Owning[] {
  const asGiven: Owning = (world, row) => (ownership ? permits(world, ownership.owner, row) : TRUE);
  if (ownership?.source === "declared") return [asGiven];
  const sole = ownership?.identity === "uid" && ownership.columns.length === 1 ? ownership.columns : [];
  const columns = [...table.columns.keys()].filter(
    (index) => sole.includes(index) || partOf(columnOf(table, index).name) === "owner",
  );
  const isCaller =
    (index: number): Owning =>
    (world, row) => {
      const { uid, sub } = sessionOf(world);
      const id = hasToken(world) ? [uid, sub].find(({ term }) => term.sort === row.get(index).term.sort) : undefined;
      return id ? same(world, id, row.get(index)) : TRUE;
    };
  return [asGiven, ...columns.map(isCaller)];
}

/** Whether the intent asks for this write in so many words, so that the access that it gives is meant. */
function isAskedFor(world: World, analysis: Analysis, table: Relation, old: Tuple | null, row: Tuple | null): Term {
  const { terms } = world;
  const intent = analysis.intent.tables.get(table.oid);
  const branches = explicitBranches(analysis, table, old && row ? "update" : row ? "insert" : "delete");
  if (!intent || branches.length === 0) return FALSE;
  const satisfies = branches.map((branch) => {
    if (old) return row ? permitsUpdate(world, branch, old, row) : permits(world, branch, old);
    // An insert must rest on a row that is already there, such as an invitation.
    return row ? terms.and(permits(world, branch, row), terms.not(permits(world, branch, row, EMPTY))) : FALSE;
  });
  const asked = terms.and(terms.or(...satisfies), ...(row ? respectsProtections(world, intent, table, old, row) : []));
  if (asked !== FALSE) world.reliedOn.add(table.oid);
  return asked;
}

function respectsProtections(
  world: World,
  { protections }: TableIntent,
  table: Relation,
  old: Tuple | null,
  row: Tuple,
): Term[] {
  return protections
    .filter(({ kind }) => old || kind === "locked")
    .map((protection) => {
      const kept = protection.columns.map((column) =>
        same(world, old?.get(column) ?? defaultValue(table, column, callerScope(world)), row.get(column)),
      );
      return world.terms.or(world.terms.and(...kept), isExempt(world, protection, old, row));
    });
}

/** The state as it would be had only the exempt writes been made. */
export function withExemptWritesOnly(world: World, analysis: Analysis, state: State): State {
  const { terms } = world;
  const { writes } = analysis.intent.trusted;
  const restrict = (change: Change): Change => {
    const trusted =
      change.within?.find((oid) => world.schema.trusted.has(oid)) ??
      (change.kind !== "unknown" && writes.has(change.table.oid) ? change.table.oid : undefined);
    if (trusted !== undefined) {
      world.reliedOn.add(trusted);
      return change;
    }
    switch (change.kind) {
      case "insert":
        return {
          ...change,
          rows: (test, via) =>
            change.rows((row) => terms.and(isAskedFor(world, analysis, change.table, null, row), test(row)), via),
        };
      case "update": {
        const apply = (old: Row): { when: Term; row: Row } => {
          const { when, row } = change.apply(old);
          return { when: terms.and(when, isAskedFor(world, analysis, change.table, old, row)), row };
        };
        return { ...change, apply };
      }
      case "delete":
        return {
          ...change,
          when: (old) => terms.and(change.when(old), isAskedFor(world, analysis, change.table, old, null)),
        };
      case "unknown": {
        const kept = new Map([...change.mentions.writes].filter(([oid]) => writes.has(oid)));
        return { ...change, mentions: { ...change.mentions, anything: false, writes: kept } };
      }
      default:
        return unreachable(change);
    }
  };
  return { ...state, changes: state.changes.map(restrict) };
}
