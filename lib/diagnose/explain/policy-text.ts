import { topLevelPositions } from "../../core/sql/nesting";
import { qualifiedName } from "../../core/sql/quote";
import { isSymbol, isWord } from "../../core/sql/tokens";
import type { Clause, Policy, Relation } from "../../schema/catalog/types";
import { splitStatements } from "../../schema/input/statements";
import { cached, type ExplainContext, tryAsSuperuser } from "./context";

/** The search path under which a clause's text is read. */
export const CLAUSE_PATH = "public, extensions";

const statementsOf = cached(splitStatements);
const texts = new WeakMap<Clause, string>();

/** The clause as its author wrote it, if Postgres reads that as the stored clause. A rename since would change it. */
export async function clauseTextOf(
  context: ExplainContext,
  table: Relation,
  policy: Policy,
  clause: Clause,
): Promise<string> {
  let text = texts.get(clause);
  if (text === undefined) {
    const isUsing = clause === policy.using;
    const written = writtenClause(context, policy, isUsing);
    const isCurrent = written !== null && (await meansTheSame(context, table, policy, isUsing, written));
    text = isCurrent ? written : clause.sql;
    texts.set(clause, text);
  }
  return text;
}

function writtenClause({ files }: ExplainContext, { location }: Policy, isUsing: boolean): string | null {
  const statement = files
    .filter(({ name }) => name === location?.file)
    .flatMap((file) => statementsOf(file))
    .find((other) => other.location.line === location?.line && other.location.column === location.column);
  if (!statement) return null;
  const { tokens, source } = statement;
  const top = topLevelPositions(tokens);
  const at = top.findIndex(
    (index) => isSymbol(tokens[index], "(") && isWord(tokens[index - 1], isUsing ? "using" : "check"),
  );
  const open = top[at];
  if (open === undefined) return null;
  const inner = tokens.slice(open + 1, (top[at + 1] ?? tokens.length) - 1);
  return dedented(source.text.slice(inner[0]?.start, inner.at(-1)?.end ?? 0));
}

function dedented(text: string): string {
  const [first = "", ...rest] = text.split(/\r?\n/);
  const indent = Math.min(...rest.filter((line) => line.trim() !== "").map((line) => line.search(/\S/)));
  return [first, ...rest.map((line) => line.slice(indent))].join("\n");
}

async function meansTheSame(
  context: ExplainContext,
  table: Relation,
  policy: Policy,
  isUsing: boolean,
  written: string,
): Promise<boolean> {
  const answer = await tryAsSuperuser(
    context,
    `set local search_path = ${CLAUSE_PATH};
    create policy hedgerow_written on ${qualifiedName(table)} using (${written});
    select pg_get_expr(written.polqual, ${table.oid}) = pg_get_expr(stored.${isUsing ? "polqual" : "polwithcheck"}, ${table.oid}) as same
    from pg_policy written, pg_policy stored
    where written.polname = 'hedgerow_written' and written.polrelid = ${table.oid} and stored.oid = ${policy.oid}`,
  );
  return answer?.rows[0]?.same === "t";
}
