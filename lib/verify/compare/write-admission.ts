/**
 * Proves that the other schema lets a caller's own write through, without encoding what the write then sets off. Where
 * that code is the same in both schemas and meets nothing that differs, it does the same in both.
 */

import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import { EncodingContext } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import { clauseKinds } from "../encode/policies";
import { columnOf } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import { alwaysFails } from "./always-fails";
import { isImpossible } from "./decide";
import { actingAs, type DependencyNode } from "./dependencies";
import type { EquivalenceChecker, JudgedRow } from "./equivalence";
import { ProductEncoding } from "./product-encoding";
import { refuses, refusingTriggersOf } from "./refusals";
import type { RequiredAccess } from "./required-access";
import { writableColumns, writesBefore } from "./send";

type Write = Extract<EntryPoint, { kind: "statement" }> & { readonly command: WriteCommand };

/** The rows that USING and WITH CHECK judge, where the command has them. */
type Judged = Readonly<Record<"old" | "row", JudgedRow | undefined>>;

function isWrite(entry: EntryPoint): entry is Write {
  return entry.kind === "statement" && entry.command !== "select" && !entry.relation.view;
}

export class WriteAdmission {
  constructor(
    private readonly equivalence: EquivalenceChecker,
    private readonly required: RequiredAccess,
  ) {}

  /** All that is left to compare of a write that passes the other schema's grants, policies and refusals. Null if it may not. */
  effectsOf(entry: EntryPoint, role: string): Promise<DependencyNode | null> {
    const { pair, dependencies } = this.equivalence;
    if (!isWrite(entry)) return Promise.resolve(null);
    const { relation, command } = entry;
    return memoized(pair.subject, `admitted ${relation.oid} ${command} ${role}`, async () => {
      if (!(await this.passesPolicies(entry, role)) || !this.hasSameColumns(entry, role)) return null;
      const refusals = refusingTriggersOf(pair, relation, command, role);
      const passesAll = refusals.every((live) =>
        this.never(entry, role, (product, { old, row }) => {
          const [was, is] = [old, row].map((judged) => judged && product.asOther(relation, judged.row));
          const raises = refuses(product, live, command, was ?? null, must(is));
          return product.terms.and(
            must(row).own,
            product.terms.or(raises, product.terms.not(product.otherCastsSucceed())),
          );
        }),
      );
      const passed = refusals.map(({ trigger }) => trigger.name);
      return passesAll ? dependencies.effects(relation, command, actingAs(role), passed) : null;
    });
  }

  /** Whether an execution of the write in the other schema may leave out that schema's policies. */
  async waivesPolicies(entry: EntryPoint, role: string): Promise<boolean> {
    const { pair } = this.equivalence;
    if (!isWrite(entry) || !(await this.passesPolicies(entry, role))) return false;
    return !writesBefore(new EncodingContext(pair.other.schema, ""), must(pair.twinOf(entry.relation)), entry.command);
  }

  private passesPolicies(entry: Write, role: string): Promise<boolean> {
    const { equivalence } = this;
    const { pair } = equivalence;
    const { relation, command } = entry;
    return memoized(pair.subject, `passes ${relation.oid} ${command} ${role}`, async () => {
      const twin = pair.twinEntry(entry, role);
      if (!twin || !pair.twinOf(relation)) return false;
      if (!equivalence.hasPlainPolicies(relation, command, role) || (await alwaysFails(pair.other, twin, role, true)))
        return false;
      return this.never(entry, role, (product, { old, row }) => {
        const { terms } = product;
        // A BEFORE trigger runs on a row that passes USING, and may then skip the row before WITH CHECK sees it.
        const isSkipped = old && writesBefore(product, relation, command) ? terms.not(old.theirs) : FALSE;
        const isRefused = terms.not(terms.and(old?.theirs ?? TRUE, row?.theirs ?? TRUE, product.otherCastsSucceed()));
        return terms.or(isSkipped, terms.and(row?.own ?? TRUE, isRefused));
      });
    });
  }

  /** Whether it is proved that `fails` holds of no required write that the subject's USING admits. */
  private never(entry: Write, role: string, fails: (product: ProductEncoding, judged: Judged) => Term): boolean {
    const { equivalence, required } = this;
    const { relation, command } = entry;
    return isImpossible(new ProductEncoding(equivalence.pair, role), (product) => {
      const judged = new Map(
        clauseKinds(command).map((kind) => [kind, equivalence.judged(product, { relation, command, kind })]),
      );
      const [old, row] = [judged.get("using"), judged.get("check")];
      const write = { table: relation, command, old: old?.row ?? null, new: row?.row ?? null, defaults: null };
      const isDemanded = required.write(product, entry, write);
      return product.terms.and(old?.present ?? TRUE, old?.own ?? TRUE, isDemanded, fails(product, { old, row }));
    });
  }

  /** Whether the other schema lets the role set every column that the subject does. */
  private hasSameColumns({ relation, command }: Write, role: string): boolean {
    const { pair } = this.equivalence;
    const namesIn = ({ schema }: Analysis, table: Relation): string[] =>
      command === "delete"
        ? []
        : writableColumns(new EncodingContext(schema, role), table, command).map((at) => columnOf(table, at).name);
    const theirs = namesIn(pair.other, must(pair.twinOf(relation)));
    return namesIn(pair.subject, relation).every((name) => theirs.includes(name));
  }
}
