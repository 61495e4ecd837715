import { tableName } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { whyClosed } from "../checks/closed-steps";
import { memoized } from "../checks/memo";
import type { Cell } from "../checks/types";
import { changedHook, hooksOf } from "../encode/token-issuer";
import { type EntryPoint, entryKey, isDirect } from "../routes/entry-points";
import { mayAffect } from "../routes/routes";
import { inputParameters } from "../routes/step";
import { alwaysFails } from "./always-fails";
import { decide } from "./decide";
import type { ComparisonCause } from "./decision";
import { COVERED, type Decision } from "./decision";
import type { TableAccess } from "./dependencies";
import { EquivalenceChecker } from "./equivalence";
import { type Confirmed, confirmExcess } from "./example";
import type { ComparedRoute, RouteComparison } from "./excess";
import { hasExtraStoredConstraints } from "./extra-constraints";
import type { AccessFilter } from "./filter";
import type { SchemaPair } from "./pair";
import { excessReads, selectedTable } from "./reads";
import type { RequiredAccess } from "./required-access";
import { readsClaims, unseenChange } from "./rights";
import { type UnseenStep, unseenStep } from "./unseen-steps";
import { WriteAdmission } from "./write-admission";
import { excessWrites } from "./writes";

/** How many differently named views and functions are tried as another route to the same rows. */
const MAX_OTHER_READERS = 4;

/**
 * Checks, route by route, that the other schema allows what the subject schema does. The cheapest proofs are tried
 * first.
 */
export class SchemaComparison {
  private readonly equivalence: EquivalenceChecker;
  private readonly admission: WriteAdmission;

  constructor(
    readonly pair: SchemaPair,
    private readonly required: RequiredAccess,
    /** The prefix of this comparison's activity keys. */
    private readonly name: string,
  ) {
    this.equivalence = new EquivalenceChecker(pair);
    this.admission = new WriteAdmission(this.equivalence, required);
  }

  /** Direct statements come first, and foreign-key actions last. */
  routesTo(cell: Cell): ComparedRoute[] {
    const { routes } = this.pair.subject;
    const { table, command } = cell;
    const byKeys = command === "update" || command === "delete" ? routes.entries : [];
    const entries = new Set([
      ...routes.to(table, command),
      ...byKeys.filter(({ effects }) => mayAffect(effects, table, command)),
    ]);
    return [...entries]
      .filter((entry) => entry.kind !== "account" || entry.relation !== table)
      .flatMap((entry) => entry.roles.map((role) => ({ cell, entry, role })));
  }

  /** A change that bears on the cell, in something other than the steps that are compared. */
  unseenStepIn(cell: Cell): Promise<UnseenStep | null> {
    return unseenStep(this.equivalence, cell);
  }

  /** With a filter, "covered" means only that none of the filter's access is gained. */
  async ask(route: ComparedRoute, filter: AccessFilter | null = null): Promise<Decision<Confirmed>> {
    return this.unlessUnseen(route, await this.compare(route, filter));
  }

  /** Like `ask`, but compares only definitions and encodes no execution. */
  async askBriefly(route: ComparedRoute): Promise<Decision<Confirmed>> {
    const { equivalence } = this;
    const node = equivalence.dependencies.ofEntry(route.entry, route.role);
    const isSame = this.mayShortCut(route) && (await equivalence.isEquivalent(node));
    return this.unlessUnseen(route, isSame ? COVERED : { kind: "open", cause: { kind: "budget" } });
  }

  private async unlessUnseen(route: ComparedRoute, decision: Decision<Confirmed>): Promise<Decision<Confirmed>> {
    const { subject, other } = this.pair.sides;
    const unseen =
      decision.kind === "covered" ? (unseenChange(subject, other, route) ?? (await this.changedToken(route))) : null;
    return unseen ? { kind: "open", cause: unseen } : decision;
  }

  /** For a write that the other schema is proved to let through: the changes that the code which it sets off may meet. */
  async changesMetBy({ entry, role }: ComparedRoute): Promise<TableAccess[]> {
    const admitted = await this.admission.effectsOf(entry, role);
    return admitted ? this.equivalence.differences(admitted) : [];
  }

  /** Both schemas are compared on one token. If the token hook has changed, a route that reads claims has no proof. */
  private async changedToken(route: ComparedRoute): Promise<ComparisonCause | null> {
    const { pair, equivalence } = this;
    const hook = memoized(pair.subject, "changed hook", () => {
      const isUnchanged = (routine: Routine): boolean =>
        equivalence.isUnchanged(equivalence.dependencies.call(routine, "postgres"));
      const own = hooksOf(pair.subject.schema).map(({ routine }) => routine);
      return (
        changedHook(pair.subject.schema, pair.other.schema) ?? own.find((routine) => !isUnchanged(routine)) ?? null
      );
    });
    if (!hook || route.role !== "authenticated" || !readsClaims(pair.subject, route)) return null;
    if (await whyClosed(pair.subject, route.entry, route.role)) return null;
    return {
      kind: "opaque",
      what: "a change to the access token hook",
      routine: tableName(hook),
      location: hook.location,
    };
  }

  private async compare(route: ComparedRoute, filter: AccessFilter | null): Promise<Decision<Confirmed>> {
    const { supervision, progress, labelOf } = this.pair.subject;
    const { cell, entry, role } = route;
    const cellName = `${tableName(cell.table)} ${cell.command}`;
    const key = `${filter?.name ?? this.name}:${cellName} by ${entryKey(entry)} as ${role}`;
    if (supervision.abandoned.has(key)) return { kind: "open", cause: { kind: "timeout" } };
    const isUnchanged = this.equivalence.isUnchanged(this.equivalence.dependencies.ofEntry(entry, role));
    if (isUnchanged && this.mayShortCut(route)) return COVERED;
    supervision.onActivity({ key, stage: "proving", label: labelOf({ kind: "compare", cell }), ...progress });
    try {
      return await this.decide(route, filter);
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // An internal error makes this one route unknown. It never counts as a proof.
      const message = error instanceof Error ? error.message : String(error);
      return { kind: "open", cause: { kind: "internal-error", entry, message } };
    }
  }

  /**
   * Whether equivalent code is enough for a proof. It isn't if the step can reach rows that the other schema's
   * constraints forbid.
   */
  private mayShortCut({ cell, entry, role }: ComparedRoute): boolean {
    const { pair } = this;
    const meetsNewRows = cell.command !== "insert" && hasExtraStoredConstraints(pair, cell.table);
    return !meetsNewRows && pair.twinOf(cell.table) !== undefined && pair.twinEntry(entry, role) !== undefined;
  }

  private async decide(route: ComparedRoute, filter: AccessFilter | null): Promise<Decision<Confirmed>> {
    const { pair, equivalence, admission, required } = this;
    const { cell, entry, role } = route;
    const mayShortCut = this.mayShortCut(route);
    if (mayShortCut && (await equivalence.isEquivalent(equivalence.dependencies.ofEntry(entry, role)))) return COVERED;
    if (await alwaysFails(pair.subject, entry, role, false)) return COVERED;
    const admitted = mayShortCut ? await admission.effectsOf(entry, role) : null;
    if (admitted && (await equivalence.isEquivalent(admitted))) return COVERED;

    const counterparts: EntryPoint[] = [];
    for (const step of this.counterpartsOf(route))
      if (!(await alwaysFails(pair.other, step, role, true))) counterparts.push(step);
    const setting: RouteComparison = { ...route, equivalence, required, filter, counterparts };
    const isWaived = await admission.waivesPolicies(entry, role);
    return decide(
      pair,
      () => (cell.command === "select" ? excessReads(setting) : excessWrites(setting, isWaived)),
      confirmExcess,
      filter?.required,
    );
  }

  private counterpartsOf({ cell, entry, role }: ComparedRoute): EntryPoint[] {
    const { pair, required } = this;
    const twin = pair.twinOf(cell.table);
    const again = pair.twinEntry(entry, role);
    if (!twin || required.isByRoute) return twin && again ? [again] : [];
    const open = pair.other.routes.to(twin, cell.command).filter((step) => step.roles.includes(role) && step !== again);
    const isStatement = (step: EntryPoint): boolean =>
      cell.command === "select"
        ? selectedTable(step) !== null
        : isDirect(pair.other.schema, step, twin, cell.command) && step.kind === "statement" && step.relation === twin;
    const typesOf = (step: EntryPoint): string =>
      step.kind === "call"
        ? inputParameters(step.routine)
            .map(({ type }) => type)
            .join()
        : "";
    const isReader = (step: EntryPoint): boolean =>
      !step.effects.anything &&
      (step.kind === "call"
        ? ["", typesOf(entry)].includes(typesOf(step))
        : step.kind === "statement" && step.command === "select" && !isStatement(step));
    // A step that exists in both schemas can't be covered by another reader: a new column in it would link data that
    // was separate.
    const readers = cell.command === "select" && !again ? open.filter(isReader).slice(0, MAX_OTHER_READERS) : [];
    return [...(again ? [again] : []), ...open.filter(isStatement), ...readers];
  }
}
