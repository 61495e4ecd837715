import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Database, SqlError } from "../../schema/connection";
import { BOOL_OID } from "../ir/build";
import { type CompiledCondition, compileCondition } from "../ir/condition";
import type { Expr } from "../ir/types";
import type { IntentError, TextRange } from "./errors";
import { sentence, unitIndex } from "./expression";
import { intentName } from "./names";
import { generatedText, joined, type Sql, sourceAt } from "./sql";
import { tokenIdentityOf } from "./token-identity";
import type { Condition } from "./types";

export function constantCondition(value: boolean): Condition {
  return { sql: String(value), onPair: false, expr: { kind: "constant", type: BOOL_OID, text: value ? "t" : "f" } };
}

/** Compiles conditions by having Postgres resolve them, and caches the result for each distinct text. */
export class RuleCompiler {
  private readonly withTokenIdentity: (sql: string) => string;
  private readonly cache = new Map<string, CompiledCondition>();

  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
  ) {
    this.withTokenIdentity = tokenIdentityOf(catalog);
  }

  /** An error is placed at the position that Postgres reports, or else at `at`, where the condition is used. */
  async condition(table: Relation, sql: Sql, onPair: boolean, at: TextRange): Promise<Condition | IntentError> {
    const text = this.withTokenIdentity(generatedText(sql));
    if (/^(true|false)$/i.test(text)) return { ...constantCondition(/^t/i.test(text)), onPair };
    const key = `${table.oid} ${onPair} ${text}`;
    const result = this.cache.get(key) ?? (await compileCondition(this.db, this.catalog, table, text, onPair));
    this.cache.set(key, result);
    if (result.ok) return { expr: result.expr, sql: text, onPair };

    const { position } = result.error;
    const isRewritten = text !== generatedText(sql);
    const source = (position === undefined || isRewritten ? null : sourceAt(sql, unitIndex(text, position - 1))) ?? at;
    const isElsewhere = source.start < at.start || source.start > at.end;
    const use = isElsewhere ? ` This is where [${intentName(table)}] uses it.` : "";
    return { at: source, message: `${explain(result.error)}${use}` };
  }

  /** Compiles each branch, and builds their OR without another round trip. Null if Postgres rejects a branch. */
  async anyOf(
    table: Relation,
    sqls: readonly Sql[],
    onPair: boolean,
    at: TextRange,
    problems: IntentError[],
  ): Promise<(Condition & { readonly branches: readonly Condition[] }) | null> {
    const branches: Condition[] = [];
    for (const sql of sqls) {
      const result = await this.condition(table, sql, onPair, at);
      if ("expr" in result) branches.push(result);
      else problems.push(result);
    }
    if (branches.length < sqls.length) return null;
    if (branches.length === 1 && branches[0]) return { ...branches[0], branches };
    const expr: Expr = { kind: "or", type: BOOL_OID, operands: branches.map((branch) => branch.expr) };
    return { expr, sql: this.withTokenIdentity(generatedText(joined("or", sqls))), onPair, branches };
  }
}

function explain({ message, hint }: SqlError): string {
  const type = /^argument of (?:WHERE|POLICY|CHECK|CASE\/WHEN) must be type boolean, not type (.+)$/.exec(message)?.[1];
  if (type !== undefined) return `A rule must be true or false, but this has the type ${type}.`;
  return hint === undefined ? sentence(message) : `${sentence(message)} ${sentence(hint)}`;
}
