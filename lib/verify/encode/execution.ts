import type { EffectSummary } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { gapIsElevated } from "./gaps";
import type { SymbolicRow } from "./rows";
import type { Scope } from "./scope";
import { settingValue } from "./session";
import { havoc, type State } from "./state";
import { choose } from "./value";

export type WriteCommand = "insert" | "update" | "delete";

/** The tracked row of a write. The solver may choose any of the rows that the write affects. */
export interface RowEffect {
  readonly guard: Term;
  readonly command: WriteCommand;
  /** The table that holds the row, and the relation that the write named. */
  readonly table: Relation;
  readonly named: Relation;
  readonly old: SymbolicRow | null;
  readonly new: SymbolicRow | null;
  /** The new row as the statement proposed it, before any trigger. */
  readonly proposed: SymbolicRow | null;
  /** The default of each column, for an insert. */
  readonly defaults: SymbolicRow | null;
  readonly cause: "statement" | "trigger" | "cascade";
  /** For a foreign key's action: the write that it follows from. */
  readonly follows: RowEffect | null;
  /** Whether the caller's own statement on the table would not have had these rights. */
  readonly isElevated: boolean;
  /** The conditions of the IF statements around the write. */
  readonly branch: Term;
  readonly scope: Scope;
}

/** A call of code that is not modelled. It may make any write that its effect summary allows. */
export interface OpaqueCall {
  readonly guard: Term;
  readonly effects: EffectSummary;
  readonly opaque: OpaqueConstruct;
  readonly scope: Scope;
}

/** A tainted value is stored in another row. `into` is null if opaque code stores it. */
export interface Copy {
  readonly guard: Term;
  readonly into: { readonly table: Relation; readonly row: SymbolicRow } | null;
}

/** A statement's scope and path condition. */
export interface ProgramPoint {
  readonly scope: Scope;
  /** Holds when the statement is reached at all. */
  readonly guard: Term;
  readonly branch: Term;
}

/** The effects of one caller statement so far. Every path records its effects here, under its path condition. */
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
    // Code that can change the caller's identity may do anything.
    const effects = code.effects.setsSession ? { ...code.effects, anything: true } : code.effects;
    const guard = context.terms.and(code.guard, context.freeAtom("unread code writes", code.opaque));
    if (effects.anything || effects.writes.size > 0) this.opaqueCalls.push({ ...code, effects, guard });
    this.state = havoc(context, this.state, guard, effects, code.scope.expanding);
  }

  /** Rolls back to the savepoint where `failed` holds. */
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
