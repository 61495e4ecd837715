import type { EffectSummary } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { gapIsElevated } from "./gaps";
import type { Row } from "./rows";
import type { Scope } from "./scope";
import { settingValue } from "./session";
import { havoc, type State } from "./state";
import { choose } from "./value";

export type WriteCommand = "insert" | "update" | "delete";

/** One row that a write reaches. The solver may take it to be any of the rows that the write reaches. */
export interface RowEffect {
  readonly guard: Term;
  readonly command: WriteCommand;
  /** The table that holds the row, and the relation that the write named. */
  readonly table: Relation;
  readonly named: Relation;
  readonly old: Row | null;
  readonly new: Row | null;
  /** The new row as the statement proposed it, before any trigger. */
  readonly proposed: Row | null;
  /** What each column would have been had the insert left it out. */
  readonly defaults: Row | null;
  readonly cause: "statement" | "trigger" | "cascade";
  /** For a foreign key's action: the write that it follows from. */
  readonly follows: RowEffect | null;
  /** Whether the caller's own statement on the table would not have had these rights. */
  readonly isElevated: boolean;
  /** The conditions of the IFs around it. */
  readonly branch: Term;
  readonly scope: Scope;
}

/** Code that wasn't read, and may make any write that its reach allows. */
export interface OpaqueCall {
  readonly guard: Term;
  readonly effects: EffectSummary;
  readonly opaque: OpaqueConstruct;
  readonly scope: Scope;
}

/** Something of the row in the spotlight is stored in another row, which unread code leaves unknown. */
export interface Copy {
  readonly guard: Term;
  readonly into: { readonly table: Relation; readonly row: Row } | null;
}

/** Where a statement stands in a run. */
export interface ProgramPoint {
  readonly scope: Scope;
  /** Holds when the statement is reached at all. */
  readonly guard: Term;
  readonly branch: Term;
}

/** What one statement of the caller has done so far. Every path writes here, each under its own guard. */
export class Execution {
  rowEffects: RowEffect[] = [];
  opaqueCalls: OpaqueCall[] = [];
  copies: Copy[] = [];

  constructor(
    readonly context: EncodingContext,
    public state: State,
  ) {}

  addOpaqueCall(code: OpaqueCall): void {
    if (code.guard === FALSE) return;
    const { context } = this;
    // Once it can change who the caller is, it can do whatever anyone can.
    const effects = code.effects.setsSession ? { ...code.effects, anything: true } : code.effects;
    const guard = context.terms.and(code.guard, context.freeAtom("unread code writes", code.opaque));
    if (effects.anything || effects.writes.size > 0) this.opaqueCalls.push({ ...code, effects, guard });
    this.state = havoc(context, this.state, guard, effects, code.scope.expanding);
  }

  /** Undoes, where `failed` holds, all that was done since `start` was taken. */
  undo(start: Savepoint, failed: Term): void {
    const { terms } = this.context;
    const unless = <T extends { readonly guard: Term }>(items: readonly T[], from: number): T[] =>
      items.map((item, index) => (index < from ? item : { ...item, guard: terms.and(item.guard, terms.not(failed)) }));
    this.rowEffects = unless(this.rowEffects, start.rowEffects);
    this.opaqueCalls = unless(this.opaqueCalls, start.opaqueCalls);
    this.copies = unless(this.copies, start.copies);
    const settings = [...this.state.settings].map(([name, value]) => {
      const before = start.settings.get(name) ?? settingValue(this.context, name);
      return [name, choose(this.context, failed, before, value)] as const;
    });
    this.state = { ...this.state, changes: unless(this.state.changes, start.changes), settings: new Map(settings) };
  }

  mark(): Savepoint {
    return {
      rowEffects: this.rowEffects.length,
      opaqueCalls: this.opaqueCalls.length,
      copies: this.copies.length,
      changes: this.state.changes.length,
      settings: this.state.settings,
    };
  }
}

export interface Savepoint {
  readonly rowEffects: number;
  readonly opaqueCalls: number;
  readonly copies: number;
  readonly changes: number;
  readonly settings: State["settings"];
}

export function mayReach(code: OpaqueCall, table: Relation): boolean {
  return gapIsElevated(code.effects, table, code.scope);
}
