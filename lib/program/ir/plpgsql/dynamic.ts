import { INERT_HOLE, NAME_HOLE, VALUE_HOLE, WORD_HOLE, withNamePatterns } from "../../../core/sql/templates";
import { Unsupported } from "../node-tree";
import { type BodyToken, isOneOf, statementsOf, type Tokens, tokensOf } from "../tokens";
import { FREE_FORM } from "./templates";

/** The statements of a SQL template. Throws `Unsupported` if a hole is neither a value nor a sort key. */
export function templateOf(template: string, line: number): Tokens[] {
  const sql = template.replaceAll(INERT_HOLE, VALUE_HOLE);
  if (sql.includes(WORD_HOLE) || withNamePatterns(sql) === null) throw new Unsupported(FREE_FORM);
  const statements = statementsOf(tokensOf(sql).map((token) => ({ ...token, line })));
  const namesObject = (tokens: Tokens): boolean =>
    tokens.some(({ text }, index) => text === NAME_HOLE && !isSortKey(tokens, index));
  if (statements.some(namesObject)) throw new Unsupported(FREE_FORM);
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
