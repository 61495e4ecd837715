/**
 * A comparison follows one statement of one caller. Access also depends on what the platform, the server and other
 * users run, so a change in such code leaves the cells that it bears on without a proof.
 */

import { must } from "../../core/unreachable";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { tableName } from "../../schema/catalog/lookup";
import { permittedColumns, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { CellVerifier } from "../checks/cell-verifier";
import { newContext } from "../checks/condition";
import { copyQueries } from "../checks/copies";
import { copyingSteps } from "../checks/copying-steps";
import { memoized } from "../checks/memo";
import { writesAtSignIn } from "../checks/sign-in-code";
import type { Analysis, Cell } from "../checks/types";
import { callerScope } from "../encode/scope";
import { upsertThrough } from "../encode/view-upsert";
import { withRule } from "../inferred/allowances";
import { combined, disjunctsOf } from "../inferred/disjuncts";
import type { EntryPoint } from "../routes/entry-points";
import { preRequestRoutines } from "../routes/exposure";
import { mayAffect } from "../routes/routes";
import type { ComparisonCause } from "./decision";
import { actingAs } from "./dependencies";
import type { EquivalenceChecker } from "./equivalence";

export interface UnseenStep {
  readonly entry: EntryPoint;
  readonly cause: ComparisonCause;
}

export async function unseenStep(equivalence: EquivalenceChecker, cell: Cell): Promise<UnseenStep | null> {
  return (
    changedClaims(equivalence, cell) ??
    changedPreRequest(equivalence, cell) ??
    changedSignIn(equivalence, cell) ??
    changedUpsert(equivalence, cell) ??
    (await changedCopy(equivalence, cell))
  );
}

function unseen(entry: EntryPoint, what: string, routine?: Routine): UnseenStep {
  const location = routine?.location ?? null;
  return { entry, cause: { kind: "opaque", what, routine: routine ? tableName(routine) : null, location } };
}

/** What a user writes to their own account is not compared, and its triggers may set claims. */
function changedClaims(equivalence: EquivalenceChecker, { table, command }: Cell): UnseenStep | null {
  const { routes, schema } = equivalence.pair.subject;
  const entry = routes.entries.find(
    (one) => one.kind === "account" && one.relation === table && one.command === command,
  );
  const called = entry ? [...table.triggers.map(({ routine }) => routine), ...entry.effects.calls] : [];
  const routine = called
    .flatMap((oid) => schema.catalog.routines.get(oid) ?? [])
    .find(({ origin, source }) => origin === "app" && /\braw_app_meta_data\b/i.test(source?.text ?? ""));
  if (!entry || !routine || equivalence.isUnchanged(equivalence.dependencies.ofEntry(entry, must(entry.roles[0]))))
    return null;
  return unseen(entry, "a change to how `app_metadata` is set", routine);
}

/** The routines of one schema whose code none of the other's has. */
function onlyIn(own: Analysis, other: Analysis, routinesOf: (side: Analysis) => Routine[]): Routine[] {
  const theirs = new Set(routinesOf(other).map((routine) => reachableCode(other.schema.catalog, routine)));
  return routinesOf(own).filter((routine) => !theirs.has(reachableCode(own.schema.catalog, routine)));
}

/** The API's pre-request function may refuse any request, or choose the settings that it runs with. */
function changedPreRequest({ pair: { subject, other } }: EquivalenceChecker, cell: Cell): UnseenStep | null {
  const [routine] = memoized(subject, "changed pre-request", () => {
    const routinesOf = ({ schema }: Analysis): Routine[] => preRequestRoutines(schema.catalog);
    return [...onlyIn(subject, other, routinesOf), ...onlyIn(other, subject, routinesOf)];
  });
  const entry = routine && cell.table.origin === "app" && subject.routes.to(cell.table, cell.command)[0];
  return entry ? unseen(entry, "a change to what runs before each request", routine) : null;
}

function changedSignIn({ pair: { subject, other } }: EquivalenceChecker, { table, command }: Cell): UnseenStep | null {
  const changed = memoized(subject, "changed sign-in code", () => {
    const routines = onlyIn(subject, other, ({ schema }) => writesAtSignIn(schema).map(({ routine }) => routine));
    return writesAtSignIn(subject.schema).filter(({ routine }) => routines.includes(routine));
  });
  const code = command !== "select" && changed.find(({ effects }) => mayAffect(effects, table, command));
  return code ? unseen({ kind: "call", roles: [], ...code }, "a changed write at sign-in", code.routine) : null;
}

/** An upsert through a view may reach rows that an UPDATE on it can't. */
function changedUpsert(equivalence: EquivalenceChecker, { table, command }: Cell): UnseenStep | null {
  const { pair, dependencies } = equivalence;
  const isOpen = (side: Analysis, view: Relation | undefined, role: string): boolean =>
    view !== undefined && upsertThrough(view, callerScope(newContext(side, role, []))) !== undefined;
  const isGained = (entry: EntryPoint, view: Relation, role: string): boolean =>
    isOpen(pair.subject, view, role) &&
    !(
      pair.twinEntry(entry, role) &&
      isOpen(pair.other, pair.twinOf(view), role) &&
      equivalence.isUnchanged(dependencies.ofEntry(entry, role))
    );
  const entry = (command === "update" ? pair.subject.routes.to(table, command) : []).find(
    (one) =>
      one.kind === "statement" &&
      one.command === "update" &&
      one.relation.view &&
      one.roles.some((role) => isGained(one, one.relation, role)),
  );
  return entry ? unseen(entry, "an upsert through a view") : null;
}

/** A changed step of another user or of the server, which may copy a row to someone whom its policies don't admit. */
async function changedCopy(equivalence: EquivalenceChecker, cell: Cell): Promise<UnseenStep | null> {
  const { pair, dependencies } = equivalence;
  const { subject } = pair;
  if (cell.command !== "select" || cell.table.origin !== "app") return null;
  const hasChanged = (entry: EntryPoint): boolean =>
    entry.roles.some(
      (role) =>
        !equivalence.isUnchanged(
          entry.kind === "statement" && entry.command !== "select"
            ? dependencies.effects(entry.relation, entry.command, actingAs(role))
            : dependencies.ofEntry(entry, role),
        ),
    );
  for (const reader of subject.intent.callers.roles) {
    const admitted = admittedBy(subject, cell, reader);
    if (!admitted) continue;
    const verifier = new CellVerifier(subject, admitted);
    for (const query of await copyQueries(verifier, admitted, copyingSteps(verifier).filter(hasChanged)))
      if (query.role === reader && verifier.prove(query)?.kind !== "proved")
        return unseen(must(query.steps[0]), "a changed copy that another user or the server makes");
  }
  return null;
}

/** The cell with a rule that admits a role only to rows that it reads in full. Null if that is every row. */
function admittedBy(analysis: Analysis, cell: Cell, role: string): Cell | null {
  const { catalog } = analysis.schema;
  const { table } = cell;
  const isWhole = permittedColumns(catalog, role, table, "select").length === table.columns.length;
  if (isWhole && !rlsApplies(catalog, role, table)) return null;
  const isPlain = isWhole && policiesFor(catalog, role, table, "select").every(({ policy }) => policy.permissive);
  const rule = combined("or", isPlain ? disjunctsOf(analysis, table, "select", role) : []);
  return withRule(cell, { ...cell.intent.rules.select, ...rule, source: "declared" });
}
