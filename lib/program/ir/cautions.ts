import type { Oid } from "../../schema/catalog/types";
import type { Node } from "./node-tree";

/** What is learnt only once all code is lowered, and makes a second lowering of some bodies more careful. */
export interface Cautions {
  /** Statements whose parts can't be run in turn. */
  readonly entangled: Set<Node>;
  /** For a function with no search path of its own: the overloads that some caller's path hides from it. */
  readonly hidden: Map<Oid, ReadonlySet<Oid>>;
}
