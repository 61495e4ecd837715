import type { Oid } from "../../schema/catalog/types";
import type { PgNode } from "./node-tree";

/** Facts known only once the whole program is lowered. The bodies that they concern are then lowered again. */
export interface WholeProgramFacts {
  /** MERGE and data-modifying WITH statements whose parts would behave differently if run one after another. */
  readonly unsplittable: Set<PgNode>;
  /** For a function with no search path of its own: the overloads that some caller's path hides from it. */
  readonly hidden: Map<Oid, ReadonlySet<Oid>>;
}
