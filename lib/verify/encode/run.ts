import type { Mentions } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { gapIsElevated } from "./gaps";
import type { Row } from "./rows";
import type { Scope } from "./scope";
import { settingValue } from "./session";
import { type State, scrambled } from "./state";
import { choose } from "./value";
import type { Doubt, World } from "./world";

export type WriteCommand = "insert" | "update" | "delete";

/** One row that a write reaches. The solver may take it to be any of the rows that the write reaches. */
export interface Effect {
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
  readonly follows: Effect | null;
  /** Whether the caller's own statement on the table would not have had these rights. */
  readonly isElevated: boolean;
  /** The conditions of the IFs around it. */
  readonly branch: Term;
  readonly scope: Scope;
}

/** Code that wasn't read, and may make any write that its reach allows. */
export interface UnreadCode {
  readonly guard: Term;
  readonly reach: Mentions;
  readonly doubt: Doubt;
  readonly scope: Scope;
}

/** Something of the row in the spotlight is stored in another row, which unread code leaves unknown. */
export interface Copy {
  readonly guard: Term;
  readonly into: { readonly table: Relation; readonly row: Row } | null;
}

/** Where a statement stands in a run. */
export interface Place {
  readonly scope: Scope;
  /** Holds when the statement is reached at all. */
  readonly guard: Term;
  readonly branch: Term;
}

/** What one statement of the caller has done so far. Every path writes here, each under its own guard. */
export class Run {
  effects: Effect[] = [];
  unread: UnreadCode[] = [];
  copies: Copy[] = [];

  constructor(
    readonly world: World,
    public state: State,
  ) {}

  addUnread(code: UnreadCode): void {
    if (code.guard === FALSE) return;
    const { world } = this;
    // Once it can change who the caller is, it can do whatever anyone can.
    const reach = code.reach.setsSession ? { ...code.reach, anything: true } : code.reach;
    const guard = world.terms.and(code.guard, world.unlikely("unread code writes", code.doubt));
    if (reach.anything || reach.writes.size > 0) this.unread.push({ ...code, reach, guard });
    this.state = scrambled(world, this.state, guard, reach, code.scope.expanding);
  }

  /** Undoes, where `failed` holds, all that was done since `start` was taken. */
  undo(start: Mark, failed: Term): void {
    const { terms } = this.world;
    const unless = <T extends { readonly guard: Term }>(items: readonly T[], from: number): T[] =>
      items.map((item, index) => (index < from ? item : { ...item, guard: terms.and(item.guard, terms.not(failed)) }));
    this.effects = unless(this.effects, start.effects);
    this.unread = unless(this.unread, start.unread);
    this.copies = unless(this.copies, start.copies);
    const settings = [...this.state.settings].map(([name, value]) => {
      const before = start.settings.get(name) ?? settingValue(this.world, name);
      return [name, choose(this.world, failed, before, value)] as const;
    });
    this.state = { ...this.state, changes: unless(this.state.changes, start.changes), settings: new Map(settings) };
  }

  mark(): Mark {
    return {
      effects: this.effects.length,
      unread: this.unread.length,
      copies: this.copies.length,
      changes: this.state.changes.length,
      settings: this.state.settings,
    };
  }
}

export interface Mark {
  readonly effects: number;
  readonly unread: number;
  readonly copies: number;
  readonly changes: number;
  readonly settings: State["settings"];
}

export function mayReach(code: UnreadCode, table: Relation): boolean {
  return gapIsElevated(code.reach, table, code.scope);
}
