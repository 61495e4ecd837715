import type { Database } from "../../schema/connection";
import type { Term } from "../../smt/types";
import type { Found, Search } from "../encode/search";
import type { Doubt, HopeKind } from "../encode/world";
import { doubtIn, otherThan } from "./blame";
import { learnFromPostgres } from "./lemmas";
import { Values } from "./values";

export const MAX_REPLAYS = 4;
const MAX_REFINEMENTS = 12;

/** A model that agrees with what Postgres says of its operators, and so is worth a replay. */
export interface Candidate {
  readonly values: Values;
  readonly givenUp: ReadonlySet<HopeKind>;
  /** Something unmodelled that it relies on. */
  readonly doubt: Doubt | null;
}

export interface AttemptOptions {
  readonly insisted?: readonly HopeKind[];
  readonly replays?: number;
  /** Called before Postgres runs anything, which may never end. */
  readonly beforeReplay?: () => void;
}

/** The models of a formula, one after another. Asking for the next says that the last one failed its replay. */
export class Attempts {
  /** What the last search for a model came to. */
  last: Found | null = null;
  private readonly asked = new Set<Term>();

  constructor(
    private readonly search: Search,
    private readonly formula: Term,
    private readonly db: Database,
  ) {}

  /** Whether Postgres was asked about some calls, whose answers may be all that a proof lacked. */
  get hasLearnt(): boolean {
    return this.asked.size > 0;
  }

  async *candidates({ insisted = [], replays = MAX_REPLAYS, beforeReplay }: AttemptOptions): AsyncGenerator<Candidate> {
    const { search, db } = this;
    for (let spent = 0, refinements = 0; spent < replays && refinements < MAX_REFINEMENTS; ) {
      const found = search.findAttack(["steer", ...insisted]);
      this.last = found;
      if (found.kind !== "candidate") return;
      beforeReplay?.();
      const { justification, givenUp } = found;
      const values = new Values(justification, db);
      if (await learnFromPostgres(search, values, db, this.asked)) {
        refinements++;
        continue;
      }
      const doubt = doubtIn(justification);
      yield { values, givenUp, doubt };
      spent += doubt ? 2 : 1;
      search.steer(otherThan(justification, values, this.formula));
    }
  }
}
