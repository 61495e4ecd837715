import type { Oid } from "../../schema/catalog/types";
import type { SoftKind } from "../encode/context";
import type { QuerySubject } from "./cache/query-cache";
import type { Cell } from "./types";

/** Tells a question from all others, in any load of a schema. */
export interface QueryIdentity extends Pick<QuerySubject, "entries"> {
  readonly cell: Cell;
  readonly role: string;
  /** Which of the questions about these steps it is. */
  readonly kind: string;
}

export interface QueryOptions {
  /** With this, the outcome is kept as a precedent. */
  readonly identity?: QueryIdentity;
  /** Look only for an attack that keeps these hopes. Finding none is then no proof. */
  readonly required?: readonly SoftKind[];
  /** Whether no proof waits on the answer, so that it gets less work. */
  readonly isBestEffort?: boolean;
  /** Whether an attack that rests on unread code is worth a replay. */
  readonly replaysOpaque?: boolean;
  /** Called before Postgres runs anything, which may never end. */
  readonly beforeReplay?: () => void;
  /** Collects the relations and routines that the answer depends on. */
  readonly touched: Set<Oid>;
}
