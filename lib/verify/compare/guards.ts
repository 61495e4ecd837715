import { type Expr, ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { clausesFor, type PolicyClause, passesClause } from "../encode/policies";
import { callerScope } from "../encode/scope";
import type { Tuple } from "../encode/value";
import { actingAs, type Dependencies, type DependencyNode, type Guard } from "./dependencies";
import { fingerprintOf, plainSql } from "./fingerprint";
import type { ProductEncoding } from "./product-encoding";

type Judging = Pick<Guard, "relation" | "command" | "kind">;

/** Says whether code and all its dependencies are syntactically the same in both schemas. */
interface ChangeDetector {
  readonly dependencies: Dependencies;
  isUnchanged(root: DependencyNode): boolean;
}

/**
 * Encodes both schemas' policies on one row. A test that is identical in both is encoded once, so its over-approximated
 * parts take the same value in each. Call `ofSubject` first.
 */
export class RowGuards {
  private readonly tests = new Map<string, Term>();

  constructor(
    private readonly product: ProductEncoding,
    private readonly equivalence: ChangeDetector,
  ) {}

  ofSubject(judging: Judging, row: Tuple): Term {
    const { relation } = judging;
    return this.passes(this.product, judging, row, (test, key, encode) => {
      const passes = this.tests.get(key) ?? encode();
      const { pair, caller } = this.product;
      const isOnShared = [...columnsUsed(test, ROW)].every(
        (index) => index < 0 || pair.twinColumn(relation, index) >= 0,
      );
      if (
        isOnShared &&
        this.equivalence.isUnchanged(this.equivalence.dependencies.namedBy(test, relation, actingAs(caller)))
      )
        this.tests.set(key, passes);
      return passes;
    });
  }

  ofOther(judging: Judging, row: Tuple): Term {
    return this.passes(this.product.other, judging, row, (_, key, encode) => this.tests.get(key) ?? encode());
  }

  private passes(
    context: EncodingContext,
    { relation, command, kind }: Judging,
    row: Tuple,
    testOf: (test: Expr, key: string, encode: () => Term) => Term,
  ): Term {
    const { terms } = context;
    const scope = callerScope(context);
    const clauses = clausesFor(relation, command, kind, scope);
    if (!clauses) return TRUE;
    const isTrue = (clause: PolicyClause, expr: Expr): Term =>
      expr.kind === "and" || expr.kind === "or"
        ? terms[expr.kind](...expr.operands.map((operand) => isTrue(clause, operand)))
        : testOf(expr, keyOf(context, relation, clause, expr), () =>
            passesClause(relation, { ...clause, expr }, row, scope),
          );
    const passing = (permissive: boolean): Term[] =>
      clauses.filter(({ policy }) => policy.permissive === permissive).map((clause) => isTrue(clause, clause.expr));
    return terms.and(terms.or(...passing(true)), ...passing(false));
  }
}

function keyOf(
  { catalog, schema }: EncodingContext,
  relation: Relation,
  { policy, expr }: PolicyClause,
  test: Expr,
): string {
  const { text, isWhole } = fingerprintOf(catalog, test, relation);
  if (isWhole) return text;
  // Only SQL text distinguishes such tests, and the catalog has text only for whole clauses.
  const isUsing = schema.program.relations.get(relation.oid)?.policies.some(({ using }) => using === expr);
  const clause = isUsing ? policy.using : policy.withCheck;
  return `${text} at ${testsIn(expr).indexOf(test)} of ${plainSql(clause?.sql ?? "")}`;
}

function testsIn(expr: Expr): Expr[] {
  return expr.kind === "and" || expr.kind === "or" ? expr.operands.flatMap(testsIn) : [expr];
}
