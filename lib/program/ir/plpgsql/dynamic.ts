import { Unsupported } from "../node-tree";
import { type BodyToken, depthChange, isOneOf, isQueryOrWrite, statementsOf, type Tokens, tokensOf } from "../tokens";
import { FREE_FORM, MARK, NAME_HOLE, VALUE_HOLE } from "./templates";

/** The statements of a SQL template. Throws `Unsupported` if a hole could name a relation or a function. */
export function templateOf(sql: string, line: number): Tokens[] {
  const tokens = tokensOf(sql).map((token) => ({ ...token, line }));
  const holes = tokens.filter((token, index) => isHole(token) && standsAlone(tokens, index));
  // A hole within a string or a comment is not protected by its own quotes.
  if (holes.length !== sql.split(MARK).length - 1) throw new Unsupported(FREE_FORM);
  const statements = statementsOf(tokens);
  if (statements.some(hasHoleForObject)) throw new Unsupported(FREE_FORM);
  return statements;
}

export const isHole = ({ text }: BodyToken): boolean => text === NAME_HOLE || text === VALUE_HOLE;

/** Whether the hole at `index` is an identifier that forms a whole sort key, and so only affects the order of rows. */
export function isSortKey(tokens: Tokens, index: number): boolean {
  const next = tokens[index + 1];
  const isFirstKey = isOneOf(tokens[index - 2], "order") && isOneOf(tokens[index - 1], "by");
  const isWhole = !next || isOneOf(next, ",", ")", "asc", "desc", "nulls", "limit", "offset");
  return tokens[index]?.text === NAME_HOLE && isFirstKey && isWhole;
}

/**
 * Whether a hole is separated from its neighbours. An unquoted name could merge with a word, and a negative number with
 * a minus sign.
 */
function standsAlone(tokens: Tokens, index: number): boolean {
  const [before, hole, after] = [tokens[index - 1], tokens[index], tokens[index + 1]];
  const isSeparator = (token: BodyToken): boolean => token.kind === "symbol" && !/^[\d$&-]/.test(token.value);
  return (!before || hole?.spaced || isSeparator(before)) && (!after || after.spaced || isSeparator(after));
}

function hasHoleForObject(tokens: Tokens): boolean {
  if (!isQueryOrWrite(tokens)) return tokens.some(({ text }) => text === NAME_HOLE);
  // The clause that is open at each depth of brackets.
  const clauses = ["from"];
  return tokens.some((token, index) => {
    const clause = clauses[0] ?? "from";
    const change = depthChange(token);
    if (change > 0) clauses.unshift(clause === "into" || clause === "on" ? "values" : clause);
    else if (change < 0) clauses.shift();
    else if (!isOneOf(tokens[index - 1], ".")) clauses[0] = clauseAfter(clause, token);
    if (token.text !== NAME_HOLE) return false;
    return (
      !["values", "on"].includes(clause) || isOneOf(tokens[index + 1], "(", ".") || isOneOf(tokens[index - 1], "::")
    );
  });
}

/** `values` stands for any clause of expressions, and `from` for any list of relations. */
function clauseAfter(clause: string, token: BodyToken): string {
  if (isOneOf(token, "into", "update", "on")) return token.value;
  if (isOneOf(token, "from", "join", "using", "table", "with")) return "from";
  if (isOneOf(token, "select", "where", "order", "group", "having", "returning", "limit")) return "values";
  if ((clause === "update" && isOneOf(token, "set")) || (clause === "into" && isOneOf(token, "values")))
    return "values";
  return clause === "on" && isOneOf(token, ",") ? "from" : clause;
}
