import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { policiesFor } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { failureOf } from "../checks/broken";
import { anyRow } from "../checks/rule";
import type { Analysis } from "../checks/types";
import { hasEffects } from "../encode/hoist";
import { someStoredRow } from "../encode/rows";
import type { Tuple } from "../encode/value";
import { isImpossible } from "./decide";
import { Dependencies, type Guard, type Part } from "./dependencies";
import { RowGuards } from "./guards";
import type { Pair } from "./pair";
import { ProductEncoding } from "./product-encoding";

/** Shows that a part of the subject behaves as its twin does, without running either. */
export class Likeness {
  readonly dependencies: Dependencies;
  private readonly unchanged = new Map<Part, boolean>();
  private readonly equivalent = new Map<Part, boolean>();

  constructor(readonly pair: Pair) {
    this.dependencies = new Dependencies(pair);
  }

  /** It and all that it depends on are spelled alike. */
  isUnchanged(root: Part): boolean {
    const reached = new Set([root]);
    for (const part of reached) {
      const known = this.unchanged.get(part);
      const next = known === undefined ? part.parts() : known ? [] : null;
      if (!next) return settle(this.unchanged, [root, part], false);
      for (const each of next) reached.add(each);
    }
    return settle(this.unchanged, reached, true);
  }

  /** The same, but for policies that are proved to let the same rows through. */
  async isEquivalent(root: Part): Promise<boolean> {
    const reached = new Set([root]);
    const guards: Part[] = [];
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

  private async agree(guard: Guard): Promise<boolean> {
    const { pair } = this;
    const { relation, command, user, role } = guard;
    const twin = must(pair.twinOf(relation));
    if (user !== role || !pair.subject.intent.callers.roles.includes(role)) return false;
    if (!this.hasPlainPolicies(relation, command, role)) return false;
    const fails = await failureOf(pair.subject, relation, command, role);
    const itFails = await failureOf(pair.other, twin, command, role);
    if (fails || itFails) return Boolean(fails && itFails);
    return isImpossible(new ProductEncoding(pair, role), (joint) => {
      const { terms } = joint;
      const { present, own, theirs } = this.judged(joint, guard);
      return terms.and(
        present,
        terms.or(
          terms.and(own, terms.not(terms.and(theirs, joint.otherCastsSucceed()))),
          terms.and(theirs, terms.not(terms.and(own, joint.ownCastsSucceed()))),
        ),
      );
    });
  }

  /** Whether the policies do nothing but judge, on both sides. */
  hasPlainPolicies(relation: Relation, command: Command, role: string): boolean {
    const isPlain = ({ schema }: Analysis, one: Relation): boolean =>
      policiesFor(schema.catalog, role, one, command).every(({ index }) =>
        Object.values(must(schema.program.relations.get(one.oid)?.policies[index])).every(
          (expr) => !expr || !hasEffects(schema.effects.of(expr)),
        ),
      );
    return isPlain(this.pair.subject, relation) && isPlain(this.pair.other, must(this.pair.twinOf(relation)));
  }

  /** Any row that a guard may be asked about, and whether each schema lets it through. */
  judged(joint: ProductEncoding, guard: Pick<Guard, "relation" | "command" | "kind">): Judged {
    const { relation, kind } = guard;
    const isStored = kind === "using" && relation.partitionBound === null && relation.children.length === 0;
    const { row, present } = isStored
      ? someStoredRow(joint, relation, "judged")
      : { row: anyRow(joint, relation), present: TRUE };
    const guards = new RowGuards(joint, this);
    const own = guards.ofSubject(guard, row);
    const theirs = guards.ofOther(
      { ...guard, relation: must(this.pair.twinOf(relation)) },
      joint.asOther(relation, row),
    );
    return { row, present, own, theirs };
  }
}

export interface Judged {
  readonly row: Tuple;
  readonly present: Term;
  readonly own: Term;
  readonly theirs: Term;
}

function settle(answers: Map<Part, boolean>, parts: Iterable<Part>, answer: boolean): boolean {
  for (const part of parts) answers.set(part, answer);
  return answer;
}
