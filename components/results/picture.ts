/** Picks out of a witness what its picture shows: who acts, what each step touches, and whose row is reached. */

import type { Finding, Witness, WitnessAction, WitnessRow } from "../../lib/core/types";
import { shortTable } from "../../lib/core/words";
import { isUuid, personName } from "../ui/NamedIds";

export interface PictureStep {
  readonly verb: string;
  /** The table, view or function that the statement names. */
  readonly object: string;
}

export interface Picture {
  readonly caller: { readonly name: string | null; readonly role: string };
  /** The tables in which a row names the caller. */
  readonly footholds: readonly string[];
  /** The steps before the last. */
  readonly preparations: readonly PictureStep[];
  /** The last step. `through` is the view or function that it names, if that is not the table itself. */
  readonly reach: { readonly verb: string; readonly through: string | null; readonly table: string };
  /** A few of that row's values, ids aside. */
  readonly sample: readonly string[];
  /** Another person whom the row leads to, and the tables on the way. */
  readonly owner: { readonly name: string; readonly via: readonly string[] } | null;
}

const USERS = "auth.users";
const VERBS = { insert: "adds to", update: "changes", delete: "deletes from" };

export function pictureOf(finding: Finding, witness: Witness): Picture {
  const { session, seed, steps, people } = witness;
  const sub = session.claims?.sub;
  const id = typeof sub === "string" ? sub : null;
  const last = moveOf(steps.at(-1)?.action);
  const table = finding.table === null ? last.object : shortTable(finding.table);
  const held = seed.filter((one) => one.table !== USERS && !one.target && id && Object.values(one.row).includes(id));
  return {
    caller: { name: (id && personName(id, people)) ?? null, role: session.role },
    footholds: [...new Set(held.map((one) => shortTable(one.table)))],
    preparations: steps.slice(0, -1).map((step) => moveOf(step.action)),
    reach: { verb: last.verb, through: last.object === table || last.object === "" ? null : last.object, table },
    sample: Object.entries(witness.row)
      .flatMap(([column, value]) =>
        value && !isUuid(value) && !/(?:^|_)(?:id|at)$/.test(column) ? `${column}: ${value}` : [],
      )
      .slice(0, 2),
    owner: ownerOf(witness, id),
  };
}

function moveOf(action: WitnessAction | undefined): PictureStep {
  if (!action || action.kind === "download") return { verb: "runs", object: "" };
  const object = shortTable(`${action.schema}.${action.name}`);
  if (action.kind === "call") return { verb: "calls", object: `${object}()` };
  if (action.kind === "select") return { verb: "reads", object };
  return { verb: object === USERS ? "signs up" : VERBS[action.kind], object };
}

/** Follows ids from the row that was reached, nearest first, until one is another person's. */
function ownerOf({ row, seed, people }: Witness, caller: string | null): Picture["owner"] {
  const rest = new Set(seed.filter(({ table, target }) => table !== USERS && !target));
  const queue: { row: WitnessRow; via: string[] }[] = [{ row: seed.find(({ target }) => target)?.row ?? row, via: [] }];
  for (const { row: current, via } of queue) {
    const ids = Object.values(current).filter((value): value is string => value !== null && value !== caller);
    const name = ids.map((id) => personName(id, people)).find((found) => found !== undefined);
    if (name !== undefined) return { name, via };
    for (const next of rest) {
      if (!ids.some((id) => isUuid(id) && Object.values(next.row).includes(id))) continue;
      rest.delete(next);
      queue.push({ row: next.row, via: [...via, shortTable(next.table)] });
    }
  }
  return null;
}
