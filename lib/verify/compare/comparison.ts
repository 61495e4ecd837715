import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import { tableName } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { FALSE, TRUE } from "../../smt/factory";
import { failureOf } from "../checks/broken";
import { memoized } from "../checks/memo";
import type { Analysis, Cell } from "../checks/types";
import { EncodingContext } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import { columnOf } from "../encode/rows";
import { type EntryPoint, entryKey, isDirect } from "../routes/entry-points";
import { mayAffect } from "../routes/routes";
import { inputParameters } from "../routes/step";
import { decide, isImpossible } from "./decide";
import { COVERED, type Decision } from "./decision";
import type { Demand } from "./demand";
import { actingAs, clauseKinds } from "./dependencies";
import { type Confirmed, confirmExcess } from "./example";
import { Likeness } from "./likeness";
import { hasStoredLimits } from "./limits";
import type { Pair } from "./pair";
import { ProductEncoding } from "./product-encoding";
import type { Route, Setting } from "./question";
import { excessReads, selectedTable } from "./reads";
import { unseenChange } from "./rights";
import { writableColumns, writesBefore } from "./send";
import { excessWrites } from "./writes";

/** How many views and functions of other names are tried as a way to the same rows. */
const MAX_OTHER_READERS = 4;

type Statement = Extract<EntryPoint, { kind: "statement" }>;

/** Asks, route by route, whether the other schema allows what the subject does. The cheapest proof comes first. */
export class Comparison {
  private readonly likeness: Likeness;

  constructor(
    readonly pair: Pair,
    private readonly demand: Demand,
    /** Tells its activities from those of another comparison. */
    private readonly name: string,
  ) {
    this.likeness = new Likeness(pair);
  }

  /** Direct statements come first, and foreign-key actions last. */
  routesTo(cell: Cell): Route[] {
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

  async ask(route: Route): Promise<Decision<Confirmed>> {
    const decision = await this.compare(route);
    const { subject, other } = this.pair.sides;
    const unseen = decision.kind === "covered" ? unseenChange(subject, other, route) : null;
    return unseen ? { kind: "open", cause: unseen } : decision;
  }

  private async compare(route: Route): Promise<Decision<Confirmed>> {
    const { supervision, progress, labelOf } = this.pair.subject;
    const { cell, entry, role } = route;
    const cellName = `${tableName(cell.table)} ${cell.command}`;
    const key = `${this.name}:${cellName} by ${entryKey(entry)} as ${role}`;
    if (supervision.abandoned.has(key)) return { kind: "open", cause: { kind: "timeout" } };
    const isUnchanged = this.likeness.isUnchanged(this.likeness.dependencies.ofEntry(entry, role));
    if (isUnchanged && this.mayShortCut(route)) return COVERED;
    supervision.onActivity({ key, stage: "proving", label: labelOf({ kind: "compare", cell }), ...progress });
    try {
      return await this.decide(route);
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // A fault of ours costs one route its answer, and never gives it a proof.
      const message = error instanceof Error ? error.message : String(error);
      return { kind: "open", cause: { kind: "internal-error", entry, message } };
    }
  }

  /** A step that acts alike still gives more, if it can meet rows that the other schema can't hold. */
  private mayShortCut({ cell, entry, role }: Route): boolean {
    const { pair } = this;
    const meetsNewRows = cell.command !== "insert" && hasStoredLimits(pair, cell.table);
    return !meetsNewRows && pair.twinOf(cell.table) !== undefined && pair.twinEntry(entry, role) !== undefined;
  }

  private async decide(route: Route): Promise<Decision<Confirmed>> {
    const { pair, likeness, demand } = this;
    const { cell, entry, role } = route;
    const mayShortCut = this.mayShortCut(route);
    if (mayShortCut && (await likeness.isEquivalent(likeness.dependencies.ofEntry(entry, role)))) return COVERED;
    if (await alwaysFails(pair.subject, entry, role, false)) return COVERED;
    const passesPolicies = entry.kind === "statement" && (await this.passesPolicies(entry, role));
    if (passesPolicies && mayShortCut && (await this.actsAlike(entry, role))) return COVERED;

    const counterparts: EntryPoint[] = [];
    for (const step of this.counterpartsOf(route))
      if (!(await alwaysFails(pair.other, step, role, true))) counterparts.push(step);
    const setting: Setting = { ...route, likeness, demand, counterparts };
    const isWaived =
      passesPolicies &&
      entry.command !== "select" &&
      !this.writesBefore(must(pair.twinOf(entry.relation)), entry.command);
    return decide(
      pair,
      () => (cell.command === "select" ? excessReads(setting) : excessWrites(setting, isWaived)),
      confirmExcess,
    );
  }

  private writesBefore(twin: Relation, command: WriteCommand): boolean {
    return writesBefore(new EncodingContext(this.pair.other.schema, ""), twin, command);
  }

  /** Whether the other schema's policies let through every write of a statement on a table that the subject's do. */
  private passesPolicies(entry: Statement, role: string): Promise<boolean> {
    const { pair, likeness, demand } = this;
    const { relation, command } = entry;
    return memoized(pair.subject, `passes ${relation.oid} ${command} ${role}`, async () => {
      const twin = pair.twinEntry(entry, role);
      if (command === "select" || relation.view || !twin || !pair.twinOf(relation)) return false;
      if (!likeness.hasPlainPolicies(relation, command, role) || (await alwaysFails(pair.other, twin, role, true)))
        return false;
      return isImpossible(new ProductEncoding(pair, role), (joint) => {
        const { terms } = joint;
        const judged = new Map(
          clauseKinds(command).map((kind) => [kind, likeness.judged(joint, { relation, command, kind })]),
        );
        const [old, row] = [judged.get("using"), judged.get("check")];
        const isDemanded = demand.write(joint, entry, {
          table: relation,
          command,
          old: old?.row ?? null,
          new: row?.row ?? null,
          defaults: null,
        });
        // A BEFORE trigger does its work on a row that USING lets through, and may then skip the row unchecked.
        const isSkipped = old && writesBefore(joint, relation, command) ? terms.not(old.theirs) : FALSE;
        const isRefused = terms.not(terms.and(old?.theirs ?? TRUE, row?.theirs ?? TRUE, joint.otherCastsSucceed()));
        return terms.and(
          old?.present ?? TRUE,
          old?.own ?? TRUE,
          isDemanded,
          terms.or(isSkipped, terms.and(row?.own ?? TRUE, isRefused)),
        );
      });
    });
  }

  /** Whether a write that gets past the policies can name the same columns, and then does the same. */
  private async actsAlike({ relation, command }: Statement, role: string): Promise<boolean> {
    const { pair, likeness } = this;
    if (command === "select") return false;
    const namesIn = ({ schema }: Analysis, table: Relation): string[] =>
      command === "delete"
        ? []
        : writableColumns(new EncodingContext(schema, role), table, command).map((at) => columnOf(table, at).name);
    const theirs = namesIn(pair.other, must(pair.twinOf(relation)));
    return (
      namesIn(pair.subject, relation).every((name) => theirs.includes(name)) &&
      likeness.isEquivalent(likeness.dependencies.effects(relation, command, actingAs(role)))
    );
  }

  private counterpartsOf({ cell, entry, role }: Route): EntryPoint[] {
    const { pair, demand } = this;
    const twin = pair.twinOf(cell.table);
    const again = pair.twinEntry(entry, role);
    if (!twin || demand.isByRoute) return twin && again ? [again] : [];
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
    // A step that is in both schemas must not borrow a new column from another, as that would link the two.
    const readers = cell.command === "select" && !again ? open.filter(isReader).slice(0, MAX_OTHER_READERS) : [];
    return [...(again ? [again] : []), ...open.filter(isStatement), ...readers];
  }
}

/** Whether Postgres refuses a statement before it meets any row. A view may do so only for some of its columns. */
function alwaysFails(side: Analysis, entry: EntryPoint, role: string, readsAll: boolean): Promise<boolean> {
  return memoized(side, `always fails ${entryKey(entry)} ${role} ${readsAll}`, async () => {
    if (entry.kind !== "statement") return false;
    const { relation, command } = entry;
    if (!relation.view) return (await failureOf(side, relation, command, role)) !== null;
    if (relation.kind !== "view" || (command !== "select" && !readsAll)) return false;
    const columns =
      readsAll && command === "select" ? permittedColumns(side.schema.catalog, role, relation, "select") : [];
    const list = columns.map((index) => quoteIdent(columnOf(relation, index).name)).join(", ");
    const name = qualifiedName(relation);
    const [first] = command === "update" ? permittedColumns(side.schema.catalog, role, relation, command) : [];
    const statement = {
      select: `select ${list} from ${name}`,
      insert: `insert into ${name} default values`,
      update: `update ${name} set ${quoteIdent(relation.columns[first ?? 0]?.name ?? "")} = default`,
      delete: `delete from ${name}`,
    }[command];
    const outcome = await side.db.trial(`set local role ${quoteIdent(role)}; explain ${statement}`);
    return !outcome.ok && ["42501", "42P17"].includes(outcome.error.code);
  });
}
