import type { EffectSummary, ErrorPart, Write } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { gapIsElevated } from "./gaps";
import type { SymbolicRow } from "./rows";
import type { Scope } from "./scope";
import { settingValue } from "./session";
import { havoc, type State } from "./state";
import type { Value } from "./value";
import { choose, taintOf } from "./value";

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
  /** Whether the write may rest on access that privileged code gave the caller earlier in the same step. */
  readonly usesGainedAccess?: boolean;
  /** The conditions of the IF statements around the write. */
  readonly branch: Term;
  readonly scope: Scope;
  /** The statement of a function or trigger that makes the write. */
  readonly statement?: Write;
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
  /** For an update: the row as it was. */
  readonly old?: SymbolicRow | null;
  /** For opaque code: what it may write. */
  readonly effects?: EffectSummary;
  /** Set if the execution's state has the write only as havoc, without its taint. */
  readonly isDetached?: boolean;
}

/** An error that has not been caught so far, with the taint of each of its parts. */
export interface RaisedError extends Readonly<Record<ErrorPart, Term>> {
  readonly guard: Term;
  /** Set if Postgres words it, and not a RAISE: the condition under which it counts as a read if nothing catches it. */
  readonly isShown?: Term;
}

/** Work that waits for the commit. `run` returns the condition under which it raises. */
export interface DeferredWork {
  readonly guard: Term;
  readonly run: (guard: Term) => Term;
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
  errors: RaisedError[] = [];
  deferredWork: DeferredWork[] = [];
  /** The conditions under which a tainted value is left where no table holds it, and where the caller may get it. */
  readonly escapes: Term[] = [];
  /** The conditions under which a function runs an UPDATE or DELETE with no WHERE, which Supabase's API refuses. */
  readonly unfilteredWrites: Term[] = [];
  /** Whether an enclosing handler uses the text of the errors that it catches. */
  usesErrorText = false;
  /** Whether the errors that Postgres words count as reads here. */
  showsErrors: boolean;

  constructor(
    readonly context: EncodingContext,
    public state: State,
    /** False where only the result of the code is used, so that its copies and errors need not be traced. */
    readonly isObserved = false,
  ) {
    this.showsErrors = isObserved && !context.attacker && context.taintSource?.isDeclared === true;
  }

  /** Runs the deferred triggers, and any that they queue. Returns the condition under which one raises. */
  commit(succeeds: Term): Term {
    const { terms } = this.context;
    let raises = FALSE;
    for (let work = this.deferredWork.shift(); work; work = this.deferredWork.shift()) {
      const guard = terms.and(work.guard, succeeds, terms.not(raises));
      raises = terms.or(raises, terms.and(guard, work.run(guard)));
    }
    return raises;
  }

  /** Notes that a value is left in a place that a replay doesn't look at. Returns the condition that it is tainted. */
  noteEscape(guard: Term, value: Value | undefined, place: string): Term {
    const { context } = this;
    const taint = value ? taintOf(context, value) : FALSE;
    if (taint === FALSE) return FALSE;
    const opaque = { what: `a value that is left in ${place}`, location: null, routine: null };
    const escapes = context.terms.and(guard, taint, context.undecidable(opaque));
    this.escapes.push(escapes);
    return escapes;
  }

  /** Holds when the caller gets an error that quotes a tainted value. */
  revealingError(): Term {
    const { terms } = this.context;
    return terms.or(
      ...this.errors.map(({ guard, message, detail, isShown = TRUE }) =>
        terms.and(guard, isShown, terms.or(message, detail)),
      ),
    );
  }

  /** Hands the errors since the savepoint to a handler, where `isCaught` holds. Returns the taint of what it catches. */
  catchErrors(start: Savepoint, isCaught: Term): Record<ErrorPart, Term> {
    const { terms } = this.context;
    const caught = this.errors.splice(start.errors);
    this.errors.push(...caught.map((error) => ({ ...error, guard: terms.and(error.guard, terms.not(isCaught)) })));
    const taint = (part: ErrorPart): Term => terms.or(...caught.map((error) => terms.and(error.guard, error[part])));
    return { message: taint("message"), detail: taint("detail") };
  }

  addOpaqueCall(code: OpaqueCall): void {
    if (code.guard === FALSE) return;
    const { context } = this;
    // Code that can change the caller's identity may do anything.
    const effects = code.effects.setsSession ? { ...code.effects, anything: true } : code.effects;
    const guard = context.terms.and(code.guard, context.freeAtom("unread code writes", code.opaque));
    if (effects.anything || effects.writes.size + effects.alters.size > 0)
      this.opaqueCalls.push({ ...code, effects, guard });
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
    this.deferredWork = unless(this.deferredWork, start.deferredWork);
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
      errors: this.errors.length,
      deferredWork: this.deferredWork.length,
      changes: this.state.changes.length,
      settings: this.state.settings,
    };
  }
}

export interface Savepoint {
  readonly rowEffects: number;
  readonly opaqueCalls: number;
  readonly copies: number;
  readonly errors: number;
  readonly deferredWork: number;
  readonly changes: number;
  readonly settings: State["settings"];
}

export function mayReach(code: OpaqueCall, table: Relation): boolean {
  return gapIsElevated(code.effects, table, code.scope);
}
