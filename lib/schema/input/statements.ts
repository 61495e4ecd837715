import { LIMITS } from "../../core/limits";
import { isSymbol, isWord, nextToken, type Token } from "../../core/sql/tokens";
import type { Location, SourceFile } from "../../core/types";
import { type Leeway, SourceText } from "./source";

export interface SourceStatement {
  readonly source: SourceText;
  /** The offset in the source at which `text` starts. */
  readonly start: number;
  /** From its first token to its last, without the semicolon. */
  readonly text: string;
  /** Token offsets are relative to `source`. */
  readonly tokens: readonly Token[];
  readonly location: Location;
  /** Whether it is a backslash command of psql. */
  readonly isMeta: boolean;
  /** The lines that follow a COPY from standard input. */
  readonly copyData: string | null;
  readonly leeway: Leeway | null;
  /** A lexical error that keeps the statement from being sent to Postgres. */
  readonly flaw: { readonly message: string; readonly offset: number } | null;
}

/** Splits any text, valid or not. A broken statement doesn't affect the others, provided that its end can be found. */
export function splitStatements(file: SourceFile | SourceText): SourceStatement[] {
  const source = file instanceof SourceText ? file : new SourceText(file);
  const statements: SourceStatement[] = [];
  let at = 0;
  for (let first = nextToken(source.text, at); first; first = nextToken(source.text, at)) {
    // Concatenated files have byte order marks between statements.
    if (isSymbol(first, ";") || source.text[first.start] === "\ufeff") {
      at = first.start + 1;
      continue;
    }
    const { statement, next } = isSymbol(first, "\\") ? readMeta(source, first) : readSql(source, first);
    statements.push(statement);
    at = next;
  }
  return statements;
}

type SplitResult = { statement: SourceStatement; next: number };

function readMeta(source: SourceText, backslash: Token): SplitResult {
  const end = lineEnd(source.text, backslash.start);
  const line = source.text.slice(0, end);
  const tokens: Token[] = [];
  for (let token: Token | null = backslash; token; token = nextToken(line, token.end)) tokens.push(token);
  const statement = { ...statementOf(source, tokens), isMeta: true };
  return copiesFromStdin(tokens.slice(1)) ? withCopyData(statement, end) : { statement, next: end };
}

function readSql(source: SourceText, first: Token): SplitResult {
  const { tokens, next } = readTokens(source.text, first, true) ?? readTokens(source.text, first, false) ?? NOTHING;
  const open = tokens.find((token) => token.kind === "unterminated" || isRunaway(source.text, token));
  if (open) return recover(statementOf(source, tokens.slice(0, tokens.indexOf(open) + 1)), open);
  const statement = statementOf(source, tokens);
  const nul = statement.text.indexOf("\0");
  if (nul >= 0) {
    const message = "The text has a NUL byte, which SQL can't hold. If the file is UTF-16, save it as UTF-8";
    return { statement: { ...statement, flaw: { message, offset: statement.start + nul } }, next };
  }
  const tooDeep = firstTooDeep(tokens);
  if (tooDeep) {
    const message = `Brackets are nested more than ${LIMITS.nesting} deep here, which is the limit`;
    return { statement: { ...statement, flaw: { message, offset: tooDeep.start } }, next };
  }
  return copiesFromStdin(tokens) ? withCopyData(statement, next) : { statement, next };
}

/** The start of a quoted text, and not a keyword that may follow a closing quote without a space. */
const QUOTED_START =
  /(?!(?:language|as|from|when|then|else|end|and|or|is|where|using|into|with|escape|uescape|collate)\b)[\p{L}\d_{]/iuy;

/**
 * Whether a quote that was never closed ran on, over lines, to the opening quote of a later text. Postgres would
 * report the error there, far from its cause.
 */
function isRunaway(text: string, { kind, start, end }: Token): boolean {
  if ((kind !== "string" && kind !== "name") || text[start] === "$") return false;
  QUOTED_START.lastIndex = end;
  return QUOTED_START.test(text) && lineEnd(text, start) < end;
}

function firstTooDeep(tokens: readonly Token[]): Token | undefined {
  let depth = 0;
  return tokens.find(({ kind, value }) => {
    if (kind === "symbol") depth += value === "(" || value === "[" ? 1 : value === ")" || value === "]" ? -1 : 0;
    return depth > LIMITS.nesting;
  });
}

const NOTHING = { tokens: [], next: Number.POSITIVE_INFINITY };

/**
 * Reads tokens up to the closing semicolon. Only a rule's actions and a BEGIN ATOMIC body contain semicolons, so
 * nesting is tracked only there, and a missing bracket elsewhere can't swallow later statements. Null if such a block
 * is never closed.
 */
function readTokens(text: string, first: Token, nesting: boolean): { tokens: Token[]; next: number } | null {
  const tokens: Token[] = [];
  let depth = 0;
  for (let token: Token | null = first; token; token = nextToken(text, token.end)) {
    if (depth === 0 && isSymbol(token, ";")) return { tokens, next: token.end };
    if (depth === 0 && isSymbol(token, "\\") && /^\\g[a-z]*\b/.test(text.slice(token.start, token.start + 12))) {
      return { tokens, next: token.start };
    }
    if (nesting) depth += depthChange(tokens, token, depth);
    tokens.push(token);
  }
  return depth > 0 ? null : { tokens, next: text.length };
}

function depthChange(before: readonly Token[], token: Token, depth: number): number {
  if (!isWord(before[0], "create")) return 0;
  const object = before[isWord(before[1], "or") ? 3 : 1];
  if (isWord(object, "rule")) return isSymbol(token, "(") ? 1 : depth > 0 && isSymbol(token, ")") ? -1 : 0;
  if (!isWord(object, "function", "procedure")) return 0;
  const previous = before.at(-1);
  if (depth === 0) return isWord(token, "atomic") && isWord(previous, "begin") ? 1 : 0;
  // After a dot or AS, a keyword is a column's name.
  if (isSymbol(previous, ".") || isWord(previous, "as")) return 0;
  return isWord(token, "case") ? 1 : isWord(token, "end") ? -1 : 0;
}

/** The broken statement keeps the rest of the file as its text, and reading resumes at the next likely statement. */
function recover(statement: SourceStatement, open: Token): SplitResult {
  const { text } = statement.source;
  const what = text.startsWith("/*", open.start) ? "comment" : text[open.start] === '"' ? "quoted name" : "string";
  const restart = /^(?:create|alter|grant|revoke|drop)\s/gim;
  restart.lastIndex = open.start + 1;
  const next = restart.exec(text)?.index ?? text.length;
  const flaw = { message: `This ${what} is never closed`, offset: open.start };
  const location = statement.source.locate(statement.start, lineEnd(text, open.start));
  return { statement: { ...statement, flaw, location }, next };
}

function copiesFromStdin(tokens: readonly Token[]): boolean {
  if (!isWord(tokens[0], "copy") || isSymbol(tokens[1], "(")) return false;
  return tokens.some((token, index) => isWord(token, "from") && isWord(tokens[index + 1], "stdin", "stdout"));
}

function withCopyData(statement: SourceStatement, after: number): SplitResult {
  const { text } = statement.source;
  const end = lineEnd(text, after);
  const start = end + (text.startsWith("\r\n", end) ? 2 : 1);
  const terminator = /(?<=[\r\n])\\\.[ \t]*(?=[\r\n]|$)/g;
  terminator.lastIndex = start;
  const found = terminator.exec(text);
  if (found)
    return { statement: { ...statement, copyData: text.slice(start, found.index) }, next: terminator.lastIndex };
  // The following lines may be SQL, so they are not consumed as data.
  const flaw = { message: "The data of this COPY has no closing \\. line", offset: statement.start };
  return { statement: { ...statement, flaw }, next: after };
}

function statementOf(source: SourceText, tokens: readonly Token[]): SourceStatement {
  const start = tokens[0]?.start ?? 0;
  const end = tokens.at(-1)?.end ?? start;
  const text = source.text.slice(start, end);
  return {
    source,
    start,
    text,
    tokens,
    location: source.locate(start, end),
    isMeta: false,
    copyData: null,
    leeway: source.leewayAt(start),
    flaw: null,
  };
}

export function lineEnd(text: string, from: number): number {
  const ending = /[\r\n]/g;
  ending.lastIndex = from;
  return ending.exec(text)?.index ?? text.length;
}
