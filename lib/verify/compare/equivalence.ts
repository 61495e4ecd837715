import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { policiesFor } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { failureOf } from "../checks/broken";
import type { Analysis } from "../checks/types";
import { holds } from "../encode/expression";
import { hasEffects } from "../encode/hoist";
import { anyRow, someStoredRow } from "../encode/rows";
import { callerScope, withRow } from "../encode/scope";
import type { Tuple } from "../encode/value";
import { isImpossible } from "./decide";
import { Dependencies, type DependencyNode, type Guard, type TableAccess } from "./dependencies";
import { RowGuards } from "./guards";
import type { SchemaPair } from "./pair";
import { ProductEncoding } from "./product-encoding";
import type { RowFilter } from "./row-filters";

/** Proves that a part of the subject behaves like its twin, without encoding any execution. */
export class EquivalenceChecker {
  readonly dependencies: Dependencies;
  private readonly unchanged = new Map<DependencyNode, boolean>();
  private readonly equivalent = new Map<DependencyNode, boolean>();

  constructor(readonly pair: SchemaPair) {
    this.dependencies = new Dependencies(pair);
  }

  /** Whether a node and all its dependencies are syntactically the same. */
  isUnchanged(root: DependencyNode): boolean {
    const reached = new Set([root]);
    for (const part of reached) {
      const known = this.unchanged.get(part);
      const next = known === undefined ? part.parts() : known ? [] : null;
      if (!next) return settle(this.unchanged, [root, part], false);
      for (const each of next) reached.add(each);
    }
    return settle(this.unchanged, reached, true);
  }

  /** Like `isUnchanged`, except that policies may differ if they are proved to admit the same rows. */
  async isEquivalent(root: DependencyNode): Promise<boolean> {
    const reached = new Set([root]);
    const guards: DependencyNode[] = [];
    for (const part of reached) {
      const known = this.equivalent.get(part);
      if (known === undefined && part.guard) guards.push(part);
      const next = known === false ? null : known || part.guard ? [] : part.parts();
      if (!next) return settle(this.equivalent, [root, part], false);
      for (const each of next) reached.add(each);
    }
    for (const part of guards) {
      if (!this.isUnchanged(part) && !(await this.agree(must(part.guard))))
        return settle(this.equivalent, [root, part], false);
      this.equivalent.set(part, true);
    }
    return settle(this.equivalent, reached, true);
  }

  /** The commands on tables that a node depends on, and that are not proved to behave alike. */
  async differences(root: DependencyNode): Promise<TableAccess[]> {
    const reached = new Set([root]);
    const found: TableAccess[] = [];
    for (const part of reached) {
      const next = part.guard ? ((await this.isEquivalent(part)) ? [] : null) : part.parts();
      if (!next && part.access) found.push(part.access);
      for (const each of next ?? []) reached.add(each);
    }
    return found;
  }

  private async agree(guard: Guard): Promise<boolean> {
    const { pair } = this;
    const { relation, command, user, role } = guard;
    const twin = must(pair.twinOf(relation));
    if (user !== role || !pair.subject.intent.callers.roles.includes(role)) return false;
    if (!this.hasPlainPolicies(relation, command, role)) return false;
    const fails = await failureOf(pair.subject, relation, command, role);
    const itFails = await failureOf(pair.other, twin, command, role);
    if (fails || itFails) return Boolean(fails && itFails);
    return isImpossible(new ProductEncoding(pair, role), (product) => {
      const { terms } = product;
      const { row, present, own, theirs } = this.judged(product, guard);
      const looksAt = ({ source, tests }: RowFilter): Term =>
        terms.and(...tests.map((test) => holds(test, withRow(callerScope(product), source, row))));
      return terms.and(
        present,
        guard.filters ? terms.or(...guard.filters.map(looksAt)) : TRUE,
        terms.or(
          terms.and(own, terms.not(terms.and(theirs, product.otherCastsSucceed()))),
          terms.and(theirs, terms.not(terms.and(own, product.ownCastsSucceed()))),
        ),
      );
    });
  }

  /** Whether the policies have no side effects in either schema. */
  hasPlainPolicies(relation: Relation, command: Command, role: string): boolean {
    const isPlain = ({ schema }: Analysis, one: Relation): boolean =>
      policiesFor(schema.catalog, role, one, command).every(({ index }) =>
        Object.values(must(schema.program.relations.get(one.oid)?.policies[index])).every(
          (expr) => !expr || !hasEffects(schema.effects.of(expr)),
        ),
      );
    return isPlain(this.pair.subject, relation) && isPlain(this.pair.other, must(this.pair.twinOf(relation)));
  }

  /** A symbolic row for a guard to judge, and whether each schema's policies admit it. */
  judged(product: ProductEncoding, guard: Pick<Guard, "relation" | "command" | "kind">): JudgedRow {
    const { relation, kind } = guard;
    const isStored = kind === "using" && relation.partitionBound === null && relation.children.length === 0;
    const { row, present } = isStored
      ? someStoredRow(product, relation, "judged")
      : { row: anyRow(product, relation), present: TRUE };
    const guards = new RowGuards(product, this);
    const own = guards.ofSubject(guard, row);
    const theirs = guards.ofOther(
      { ...guard, relation: must(this.pair.twinOf(relation)) },
      product.asOther(relation, row),
    );
    return { row, present, own, theirs };
  }
}

export interface JudgedRow {
  readonly row: Tuple;
  readonly present: Term;
  readonly own: Term;
  readonly theirs: Term;
}

function settle(answers: Map<DependencyNode, boolean>, parts: Iterable<DependencyNode>, answer: boolean): boolean {
  for (const part of parts) answers.set(part, answer);
  return answer;
}
