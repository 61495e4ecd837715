/** Whom each disjunct of a table's policies lets in. */

import type { Command } from "../../core/types";
import { constantCondition } from "../../program/intent/compile";
import { hasPrivilege, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { newContext } from "../checks/condition";
import { memoized } from "../checks/memo";
import { permits } from "../checks/rule";
import type { Analysis, Cell } from "../checks/types";
import { someStoredRow } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import type { Disjunct } from "./disjuncts";
import { disjunctsOf, isOnRow } from "./disjuncts";
import type { Privilege } from "./privileges";
import { allPrivileges, isOutOfReach, privilegeOf } from "./privileges";
import { ask } from "./probe";
import { isTenantRole } from "./pursue";
import { AS_STRANGER, NEW_PROFILE, stranger } from "./stranger";
import type { AccessCondition } from "./ties";
import { tiesFor } from "./ties";

export type Admission =
  /** Nobody, or only the row's owner. */
  | { readonly kind: "owner" }
  | { readonly kind: "party" }
  /** Holders of a privilege that is out of a stranger's reach. */
  | { readonly kind: "privileged"; readonly privilege: Privilege }
  /** A stranger, with no secret and no claim of their own choosing. */
  | { readonly kind: "open" }
  /** Others, or strangers after some steps. The privileges are those that it tests. */
  | { readonly kind: "doubtful"; readonly privileges: readonly Privilege[] };

export function admissionOf(analysis: Analysis, table: Relation, disjunct: Disjunct, role: string): Admission {
  const intent = analysis.intent.tables.get(table.oid);
  return memoized(analysis, `admission ${table.oid} ${role} ${disjunct.sql}`, (): Admission => {
    const owner = intent?.ownership?.owner ?? constantCondition(false);
    const encode = (): AccessCondition => {
      const context = newContext(analysis, role, []);
      const { row } = someStoredRow(context, table, "target");
      const formula = context.terms.and(
        permits(context, disjunct, row),
        context.terms.not(permits(context, owner, row)),
      );
      return { context, formula, subjects: [row] };
    };
    const admitsOthers = { name: `admits others by ${disjunct.sql}`, table, steps: [], role, encode };
    if (ask(analysis, admitsOthers) === "proved") return { kind: "owner" };
    const asStranger = ask(analysis, admitsOthers, stranger(NEW_PROFILE, ["unchosen"]));
    if (asStranger === "proved") return { kind: "owner" };
    if (asStranger === "satisfiable") return { kind: "open" };
    const tests = disjunct.conjuncts.filter((test) => !isOnRow(test));
    const privileges = tests.flatMap((test) => privilegeOf(analysis, test, table, role) ?? []);
    const isScoped = ({ tie }: Privilege): boolean => !intent || !isTenantRole({ intent }, tie);
    const privilege = privileges.find((each) => isOutOfReach(each) && isScoped(each));
    if (privilege) return { kind: "privileged", privilege };
    const doubtful = { kind: "doubtful", privileges } as const;
    if (asStranger === "budget" || tests.length === disjunct.conjuncts.length) return doubtful;
    if (ask(analysis, admitsOthers, { own: NEW_PROFILE, required: AS_STRANGER }) === "satisfiable") return doubtful;
    const ties = tiesFor(analysis, admitsOthers);
    // A helper may admit admins as well as parties. Whether a stranger can become either is checked with the rule.
    const isTied =
      ties.length > 0 &&
      ties.every(({ kind }) => kind === "party" || (kind === "privileged" && privileges.length === 0));
    return isTied ? { kind: "party" } : doubtful;
  });
}

/** The disjuncts that a direct statement of each caller may pass, with whom they let in. */
export function admissionsTo(
  analysis: Analysis,
  table: Relation,
  command: Command,
  roles: readonly string[] = analysis.intent.callers.roles,
): { disjunct: Disjunct; role: string; admission: Admission }[] {
  return roles
    .filter((role) => hasPrivilege(analysis.schema.catalog, role, table, command))
    .flatMap((role) =>
      disjunctsOf(analysis, table, command, role).map((disjunct) => ({
        disjunct,
        role,
        admission: admissionOf(analysis, table, disjunct, role),
      })),
    );
}

/** Whether a stranger's own statement reaches some rows that aren't theirs. With `wholly`, whatever the rows hold. */
export function isOpenToStrangers(
  analysis: Analysis,
  table: Relation,
  command: Command,
  wholly = false,
  roles: readonly string[] = analysis.intent.callers.roles,
): boolean {
  const { catalog } = analysis.schema;
  const isUnbound = (role: string): boolean =>
    hasPrivilege(catalog, role, table, command) && !rlsApplies(catalog, role, table);
  return (
    roles.some(isUnbound) ||
    admissionsTo(analysis, table, command, roles).some(
      ({ admission, disjunct }) => admission.kind === "open" && !(wholly && isOnRow(disjunct)),
    )
  );
}

/** The privileges that a write's policies, triggers or function may test. An ordinary user holds none of them. */
export function privilegesOnRoute(
  analysis: Analysis,
  { table, command }: Cell,
  entry: EntryPoint,
  role: string,
): Privilege[] {
  const admitted = admissionsTo(analysis, table, command, [role]).flatMap(({ admission }) =>
    admission.kind === "privileged" ? [admission.privilege] : admission.kind === "doubtful" ? admission.privileges : [],
  );
  const hasCode = entry.kind === "call" || table.triggers.length > 0;
  const tested = hasCode
    ? allPrivileges(analysis, role).filter(({ tables }) => [...tables].some((oid) => entry.effects.reads.has(oid)))
    : [];
  return [...new Set([...admitted, ...tested])].filter(({ tie }) => tie.kind === "privileged");
}
