import { unreachable } from "../../core/unreachable";
import { capitalised, listed } from "../../core/words";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import type { Analysis, Breach } from "../../verify/checks/types";
import { type Confusion, confusionOf } from "./claims";
import { type Actor, actorOf, deedOf, firstDeedOf } from "./deed";
import { firstRouteOf, type Route, routeOf } from "./route";
import { exposedColumns } from "./sensitive";

/** A breach, with what let it through and the phrases that tell it. */
export interface Attack {
  readonly breach: Breach;
  /** The route of the step that reaches the row. */
  readonly route: Route;
  /** Where the fault lies. In an escalation the second step is as the rule has it, so that is the first. */
  readonly blamed: Route;
  readonly confusion: Confusion | null;
  readonly actor: Actor;
  /** A verb phrase, such as `read other people's notes`. */
  readonly deed: string;
  /** The personal or secret columns that it gives away. */
  readonly exposed: readonly string[];
}

const MAX_COLUMNS = 2;

export function attackOf(analysis: Analysis, breach: Breach): Attack {
  const route = routeOf(analysis, breach);
  return {
    breach,
    route,
    blamed: firstRouteOf(analysis, breach) ?? route,
    confusion: confusionOf(analysis, breach),
    actor: actorOf(breach),
    deed: deedOf(breach),
    exposed: exposedColumns(analysis, breach, route),
  };
}

/** Who can do what, and how. `mark` dresses the names of columns. */
export function headline(attack: Attack, mark: (name: string) => string = (name) => name): string {
  const { breach, actor, deed } = attack;
  const what = deed + including(attack, mark);
  const story = breach.escalation
    ? `${firstDeedOf(breach, breach.cell.table)}, and then ${what}`
    : what + meansOf(attack);
  return `${capitalised(actor.text)} can ${story}`;
}

export function including({ exposed }: Pick<Attack, "exposed">, mark: (name: string) => string): string {
  return exposed.length === 0 ? "" : `, including ${listed(exposed.slice(0, MAX_COLUMNS).map(mark))}`;
}

/** The end of a title, where the attack is not just a statement that a policy admits. */
function meansOf({ breach: { cell, entry }, route, confusion }: Attack): string {
  if (confusion?.kind === "chosen")
    return confusion.source === "header" ? ", by sending a header" : ", by editing their own user_metadata";
  switch (route.kind) {
    case "policy":
    case "unbound": {
      const { relation } = route;
      if (relation !== cell.table)
        return `, through the ${relation.partitionBound === null ? "parent table" : "partition"} ${nameOf(relation)}`;
      if (route.kind === "policy") return "";
      return route.why === "off"
        ? ", because row-level security is off"
        : ", because that role bypasses row-level security";
    }
    case "view":
      return `, through the ${route.relation.kind === "materialized" ? "materialized " : ""}view ${nameOf(route.relation)}`;
    case "function":
      return `, by calling ${callOf(route.routine)}`;
    case "trigger":
      if (entry.kind === "account")
        return entry.command === "insert" ? ", by signing up" : ", by editing their own user_metadata";
      return `, through ${route.trigger ? "a trigger" : "a statement"} on ${nameOf(route.relation)}`;
    case "cascade":
      return `, through a foreign key, by ${entry.kind === "call" ? `calling ${callOf(entry.routine)}` : `a write to ${nameOf(entry.relation)}`}`;
    case "bucket":
      return ", because the bucket is public";
    default:
      return unreachable(route);
  }
}
