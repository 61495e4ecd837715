import { type Literal, NO_LITERAL, type Trail } from "./trail";

/**
 * `steady` aims at a good model: it decides the preferences, then atoms only, each as in the last model or else false.
 * `free` aims at any answer: it decides gates too, with saved phases.
 */
export type Mode = "steady" | "free";

const ACTIVITY_DECAY = 0.95;
const ACTIVITY_LIMIT = 1e100;

/** Picks the next decision: by VSIDS among variables that have met a conflict, then atoms in order of creation. */
export class Decisions {
  /** A gate never needs deciding, since propagation fixes it once its inputs have values. */
  private readonly isAtom: boolean[] = [false];
  private readonly steadyPhases: Literal[] = [0];
  private readonly savedPhases: Literal[] = [0];
  private readonly preferences: Literal[] = [];
  private readonly activities: number[] = [0];
  private readonly heap: number[] = [];
  private readonly heapIndexes: number[] = [-1];
  private increment = 1;
  private nextPreference = 0;
  private nextAtom = 0;

  constructor(private readonly trail: Trail) {}

  addVariable(literal: Literal, isAtom: boolean): void {
    this.isAtom.push(isAtom);
    this.steadyPhases.push(literal ^ 1);
    this.savedPhases.push(literal ^ 1);
    this.activities.push(0);
    this.heapIndexes.push(-1);
  }

  prefer(literal: Literal): void {
    this.preferences.push(literal);
    this.savedPhases[literal >> 1] = literal;
  }

  /** NO_LITERAL when every atom has a value. */
  pick(mode: Mode): Literal {
    const { values } = this.trail;
    const steady = mode === "steady";
    const phases = steady ? this.steadyPhases : this.savedPhases;
    while (steady && this.nextPreference < this.preferences.length) {
      const literal = this.preferences[this.nextPreference++] as Literal;
      if (values[literal] === 0) return literal;
    }
    while (this.heap.length > 0) {
      const variable = this.popMostActive();
      if (values[variable << 1] === 0 && (!steady || this.isAtom[variable])) return phases[variable] as Literal;
    }
    for (; this.nextAtom < this.isAtom.length; this.nextAtom++) {
      if (values[this.nextAtom << 1] === 0 && this.isAtom[this.nextAtom]) return phases[this.nextAtom] as Literal;
    }
    return NO_LITERAL;
  }

  onUnassign(literal: Literal): void {
    const variable = literal >> 1;
    this.savedPhases[variable] = literal;
    this.nextPreference = 0;
    if (variable < this.nextAtom) this.nextAtom = variable;
    if (this.activities[variable] !== 0 && this.heapIndexes[variable] === -1) {
      this.siftUp(variable, this.heap.push(variable) - 1);
    }
  }

  /** Makes the mode's decisions follow an assignment. */
  aimAt(mode: Mode, literals: readonly Literal[]): void {
    const phases = mode === "steady" ? this.steadyPhases : this.savedPhases;
    for (const literal of literals) phases[literal >> 1] = literal;
  }

  bump(variable: number): void {
    this.activities[variable] = (this.activities[variable] as number) + this.increment;
    const index = this.heapIndexes[variable] as number;
    if (index !== -1) this.siftUp(variable, index);
  }

  decay(): void {
    this.increment /= ACTIVITY_DECAY;
    if (this.increment < ACTIVITY_LIMIT) return;
    this.increment /= ACTIVITY_LIMIT;
    this.activities.forEach((activity, variable) => {
      this.activities[variable] = activity / ACTIVITY_LIMIT;
    });
  }

  private siftUp(variable: number, start: number): void {
    const activity = this.activities[variable] as number;
    let index = start;
    while (index > 0 && this.activityAt((index - 1) >> 1) < activity) {
      const parent = (index - 1) >> 1;
      this.place(this.heap[parent] as number, index);
      index = parent;
    }
    this.place(variable, index);
  }

  private popMostActive(): number {
    const { heap } = this;
    const top = heap[0] as number;
    const last = heap.pop() as number;
    this.heapIndexes[top] = -1;
    if (heap.length === 0) return top;
    const activity = this.activities[last] as number;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && this.activityAt(child + 1) > this.activityAt(child)) child++;
      if (this.activityAt(child) <= activity) break;
      this.place(heap[child] as number, index);
      index = child;
    }
    this.place(last, index);
    return top;
  }

  private activityAt(index: number): number {
    return this.activities[this.heap[index] as number] as number;
  }

  private place(variable: number, index: number): void {
    this.heap[index] = variable;
    this.heapIndexes[variable] = index;
  }
}
