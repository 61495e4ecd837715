import { unreachable } from "../../core/unreachable";
import { userRelationOf } from "../../program/intent/infer/naming";
import type { Condition, TableIntent } from "../../program/intent/types";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import { defaultValue } from "../encode/new-row";
import { anyRow, columnOf, type SymbolicRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { hasToken, sessionOf } from "../encode/session";
import { EMPTY, INITIAL, type State, type StateChange, withChange } from "../encode/state";
import { changesClaims } from "../encode/token-issuer";
import { refreshed } from "../encode/token-refresh";
import { same, type Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { memoized } from "./memo";
import { isExempt, mayHold, permits, permitsUpdate } from "./rule";
import { atTimeOf } from "./setup";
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
      mayHold(analysis.schema, role, (context) => {
        const [old, row] = [anyRow(context, table), anyRow(context, table)];
        const isDenied = context.terms.not(permits(context, branch, row, undefined, old));
        return context.terms.and(owns(context, old), owns(context, row), isDenied);
      }),
    );
  return memoized(analysis, `branches ${table.oid} ${command}`, () =>
    rule.branches.filter((branch) => meaningsOfOwner(table, intent).every((owns) => saysMoreThan(branch, owns))),
  );
}

type Owning = (context: EncodingContext, row: Tuple) => Term;

/** Without a `tenant`, `user_id = auth.uid()` is still no more than `owner` spelled out. */
function meaningsOfOwner(table: Relation, { ownership }: TableIntent): Owning[] {
  const asGiven: Owning = (context, row) => (ownership ? permits(context, ownership.owner, row) : TRUE);
  if (ownership?.source === "declared") return [asGiven];
  const sole = ownership?.identity === "uid" && ownership.columns.length === 1 ? ownership.columns : [];
  const columns = [...table.columns.keys()].filter(
    (index) => sole.includes(index) || userRelationOf(columnOf(table, index).name) === "owner",
  );
  const isCaller =
    (index: number): Owning =>
    (context, row) => {
      const { uid, sub } = sessionOf(context);
      const id = hasToken(context) ? [uid, sub].find(({ term }) => term.sort === row.get(index).term.sort) : undefined;
      return id ? same(context, id, row.get(index)) : TRUE;
    };
  return [asGiven, ...columns.map(isCaller)];
}

/** Whether the intent asks for this write in so many words, so that the access that it gives is meant. */
export function isAskedFor(
  context: EncodingContext,
  analysis: Analysis,
  table: Relation,
  old: Tuple | null,
  row: Tuple | null,
  state: State,
): Term {
  const { terms } = context;
  const intent = analysis.intent.tables.get(table.oid);
  const branches = explicitBranches(analysis, table, old && row ? "update" : row ? "insert" : "delete");
  if (!intent || branches.length === 0) return FALSE;
  const satisfies = branches.map((branch) => {
    if (old) return row ? permitsUpdate(context, branch, old, row, state) : permits(context, branch, old, state);
    // An insert must rest on a row that is already there, such as an invitation.
    return row
      ? terms.and(permits(context, branch, row, state), terms.not(permits(context, branch, row, EMPTY)))
      : FALSE;
  });
  const asked = terms.and(
    terms.or(...satisfies),
    ...(row ? respectsProtections(context, intent, table, old, row, state) : []),
  );
  if (asked !== FALSE) context.trustedUsed.add(table.oid);
  return asked;
}

function respectsProtections(
  context: EncodingContext,
  { protections }: TableIntent,
  table: Relation,
  old: Tuple | null,
  row: Tuple,
  state: State,
): Term[] {
  return protections
    .filter(({ kind }) => old || kind === "locked")
    .map((protection) => {
      const kept = protection.columns.map((column) =>
        same(context, old?.get(column) ?? defaultValue(table, column, callerScope(context)), row.get(column)),
      );
      return context.terms.or(context.terms.and(...kept), isExempt(context, protection, old, row, state));
    });
}

/** The tables whose rows decide whether the intent asks for a step's writes. Empty if it asks for none of them. */
export function tablesExempting(analysis: Analysis, { effects }: EntryPoint): Set<Oid> {
  const { schema, intent } = analysis;
  const tables = [...effects.writes].flatMap(([oid, kinds]) => {
    if (intent.trusted.writes.has(oid)) return [];
    const table = relationOf(schema.catalog, oid);
    const commands = (["insert", "update", "delete"] as const).filter((command) =>
      command === "update" ? kinds.update.size > 0 : kinds[command],
    );
    return commands.flatMap((command) => {
      const branches = explicitBranches(analysis, table, command);
      if (branches.length === 0) return [];
      const waivers = intent.tables.get(oid)?.protections.flatMap(({ unless }) => unless ?? []) ?? [];
      const read = [...branches, ...waivers].flatMap(({ expr }) => [...schema.effects.of(expr).reads]);
      return command === "insert" ? read : [oid, ...read];
    });
  });
  return new Set(tables);
}

/**
 * The state as it would be had the steps made only their exempt writes. Each is judged on what the exempt writes before
 * it left, so one that rests on a forged row is not exempt. `overrides` keeps or drops whole steps, by position.
 */
export function withExemptWritesOnly(
  analysis: Analysis,
  steps: readonly SymbolicStep[],
  overrides: Readonly<Record<number, "keep" | "drop">> = {},
): State {
  let meant = INITIAL;
  for (const [position, step] of steps.entries()) {
    const { before, run, entry } = step;
    const made = overrides[position] === "drop" ? [] : run.state.changes.slice(before.changes.length);
    const kept =
      overrides[position] === "keep" ? made : exemptChanges(run.context, analysis, made, atTimeOf(step, meant));
    meant = kept.reduce(withChange, meant);
    // Anyone may refresh their token, so what that alone gives is meant.
    if (changesClaims(analysis.schema, entry.effects)) meant = refreshed(meant);
  }
  return meant;
}

function exemptChanges(
  context: EncodingContext,
  analysis: Analysis,
  changes: readonly StateChange[],
  state: State,
): StateChange[] {
  const { terms } = context;
  const { writes } = analysis.intent.trusted;
  const restrict = (change: StateChange): StateChange => {
    const trusted =
      change.within?.find((oid) => context.schema.trusted.has(oid)) ??
      (change.kind !== "unknown" && writes.has(change.table.oid) ? change.table.oid : undefined);
    if (trusted !== undefined) {
      context.trustedUsed.add(trusted);
      return change;
    }
    switch (change.kind) {
      case "insert":
        return {
          ...change,
          rows: (test, via) =>
            change.rows(
              (row) => terms.and(isAskedFor(context, analysis, change.table, null, row, state), test(row)),
              via,
            ),
        };
      case "update": {
        const apply = (old: SymbolicRow): { when: Term; row: SymbolicRow } => {
          const { when, row } = change.apply(old);
          return { when: terms.and(when, isAskedFor(context, analysis, change.table, old, row, state)), row };
        };
        return { ...change, apply };
      }
      case "delete":
        return {
          ...change,
          when: (old) => terms.and(change.when(old), isAskedFor(context, analysis, change.table, old, null, state)),
        };
      case "unknown": {
        const kept = new Map([...change.summary.writes].filter(([oid]) => writes.has(oid)));
        return { ...change, summary: { ...change.summary, anything: false, writes: kept } };
      }
      default:
        return unreachable(change);
    }
  };
  return changes.map(restrict);
}
