import type { Oid } from "../../schema/catalog/types";
import type { SoftKind } from "../encode/context";
import type { QueryPriority } from "./budget";
import type { QuerySubject } from "./cache/query-cache";
import type { Cell } from "./types";

/** Identifies a query, in any load of a schema. */
export interface QueryIdentity extends Pick<QuerySubject, "entries"> {
  readonly cell: Cell;
  readonly role: string;
  /** Tells the query from others about the same steps. */
  readonly kind: string;
}

export interface QueryOptions {
  /** If set, the outcome goes into the query cache. */
  readonly identity?: QueryIdentity;
  /** Soft constraints that an attack must meet. Finding no such attack is not a proof. */
  readonly required?: readonly SoftKind[];
  /** Decides its share of the budget. By default it gets the whole. */
  readonly priority?: QueryPriority;
  /** Whether an attack that rests on opaque code is worth a replay. */
  readonly replaysOpaque?: boolean;
  /** Called before Postgres runs anything, which may never end. */
  readonly beforeReplay?: () => void;
  /** Collects the relations and routines that the answer depends on. */
  readonly touched: Set<Oid>;
  /** Told what the answer cost to find, also where it comes from the cache or from a worker. */
  readonly onCost?: (cost: number) => void;
  /** Set where ruling out the `required` kind of attack is as good as a proof. */
  readonly needsNoProof?: boolean;
}
