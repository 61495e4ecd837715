import { quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { isSymbol, type Token } from "../../../core/sql/tokens";
import type { Segment, SourceText } from "../source";
import { type SourceStatement, splitStatements } from "../statements";

/** Fills in the variables that the file gives a constant with `\set`, as psql does. */
export function withPsqlVariables(source: SourceText): SourceText {
  if (!/^\s*\\set\s/m.test(source.text)) return source;
  const values = new Map<string, string>();
  const edits: Segment[] = [];
  for (const statement of splitStatements(source)) {
    const [, command, name = "", value = ""] = /^\\(set|unset)\s+(\w+)\s*(.*?)\s*$/.exec(statement.text) ?? [];
    if (command) {
      const quoted = /^'((?:[^'\\]|'')*)'$/.exec(value)?.[1]?.replaceAll("''", "'");
      // A value from a shell command or another variable is not known.
      const constant = quoted ?? (/^[^\s`:'\\]+$/.test(value) ? value : undefined);
      if (constant === undefined) values.delete(name);
      else values.set(name, constant);
    }
    for (const { start, token } of statement.isMeta ? [] : variablesIn(statement)) {
      const known = values.get(token.value) ?? values.get(source.text.slice(token.start, token.end));
      if (known === undefined) continue;
      const text = token.kind === "string" ? quoteLiteral(known) : token.kind === "name" ? quoteIdent(known) : known;
      edits.push({ start, end: token.end, text });
    }
  }
  return source.edited(edits);
}

/** Each `:name`, `:'name'` and `:"name"`, with the offset of its colon. */
export function variablesIn({ tokens }: SourceStatement): { start: number; token: Token }[] {
  return tokens.flatMap((colon, at) => {
    const token = tokens[at + 1];
    const isCast = isSymbol(tokens[at - 1], ":") && tokens[at - 1]?.end === colon.start;
    const isVariable = isSymbol(colon, ":") && !isCast && token?.start === colon.end && token.kind !== "symbol";
    return isVariable ? [{ start: colon.start, token }] : [];
  });
}
