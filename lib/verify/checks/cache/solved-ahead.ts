/** The answers that solver workers pass to the engine. Each is the very one that the engine would have found. */

import type { Oid } from "../../../schema/catalog/types";
import { memoized } from "../memo";
import type { Analysis, CheckOutcome } from "../types";

export interface SolvedQuery {
  /** Null for a formula that has a model. */
  readonly outcome: Extract<CheckOutcome, { kind: "proved" | "ruled-out" }> | "budget" | null;
  readonly touched: readonly Oid[];
  readonly cost: number;
}

class SolvedAhead {
  /** A worker adds answers, and the engine looks them up. */
  isWorker = false;
  private readonly answers = new Map<string, unknown>();

  get<T>(key: string): T | undefined {
    return this.isWorker ? undefined : (this.answers.get(key) as T | undefined);
  }

  add(key: string, answer: unknown): void {
    this.answers.set(key, answer);
  }

  takeNew(): [string, unknown][] {
    const answers = [...this.answers];
    this.answers.clear();
    return answers;
  }
}

export function solvedAhead(analysis: Analysis): SolvedAhead {
  return memoized(analysis, "solved ahead", () => new SolvedAhead());
}
