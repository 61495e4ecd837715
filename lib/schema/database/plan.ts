import { SQLSTATE } from "../../core/sql/sqlstate";
import { isIdentifier, isSymbol, isWord, type Token } from "../../core/sql/tokens";
import type { SqlError } from "../connection";
import { classify, findWords, hasWords, type StatementHead } from "../input/classify";
import type { SourceStatement } from "../input/statements";

/** What the loader does with a statement. `sql` keeps the offsets of the statement's text, so error positions hold. */
export type LoadAction =
  | { readonly kind: "run"; readonly sql: string }
  | { readonly kind: "skip"; readonly warning?: string }
  | { readonly kind: "fail"; readonly error: SqlError }
  | TransactionAction;

export type TransactionAction =
  | { readonly kind: "begin" }
  | { readonly kind: "commit" | "rollback"; readonly chain: boolean }
  | { readonly kind: "savepoint" | "release" | "rollback-to"; readonly name: string };

export interface LoadStep {
  /** Identifies the statement to the supervisor, which can abandon it. */
  readonly key: string;
  readonly statement: SourceStatement;
  readonly head: StatementHead;
  readonly action: LoadAction;
}

/** Where the data of a COPY is put, in PGlite's own file system. Quoted, the path is as long as `stdin`. */
export const COPY_FILE = "/in";

const DISCARD_ALL = "do $$ begin set session authorization postgres; reset role; reset all; end $$";
const SKIP: LoadAction = { kind: "skip" };
/** Maintenance and messaging commands, which change no definition and no row. */
const NO_OP_VERBS = [
  "vacuum",
  "analyze",
  "analyse",
  "cluster",
  "reindex",
  "checkpoint",
  "listen",
  "unlisten",
  "notify",
];
/** Settings with no effect in the sandbox: the text is already decoded, nothing times out, and there is one tablespace. */
const NO_OP_SETTINGS =
  /^(client_encoding|names|\w+_timeout|default_tablespace|default_with_oids|transaction|characteristics)$/;
/** Index methods that a stand-in extension lacks. Only a unique index affects access, so the others can be skipped. */
const NEEDS_REAL_EXTENSION = /\busing\s+"?(gist|spgist|pgroonga|rum|diskann)\b/i;
/** Commands of psql that neither run SQL of their own nor decide which SQL runs. */
const NO_OP_COMMANDS =
  /^\\(restrict|unrestrict|q?echo|warn|p?set|unset|timing|encoding|conninfo|cd|[aglotx.]|gx|gset|d[a-zA-Z]{0,3}\+?)(\s|$)/;

export function planFile(statements: readonly SourceStatement[], fileIndex: number): LoadStep[] {
  return statements.map((statement) => {
    const head = classify(statement.isMeta ? statement.tokens.slice(1) : statement.tokens);
    return { key: `load:${fileIndex}:${statement.start}`, statement, head, action: actionFor(statement, head) };
  });
}

export function isTransactionAction(action: LoadAction): action is TransactionAction {
  return action.kind !== "run" && action.kind !== "skip" && action.kind !== "fail";
}

/** Whether the statement may write rows or call routines, rather than only define objects. */
export function runsCode({ head }: LoadStep): boolean {
  return ["insert", "update", "delete", "merge", "copy", "with", "select", "call", "do", "execute"].includes(head.verb);
}

function actionFor(statement: SourceStatement, head: StatementHead): LoadAction {
  const { tokens, flaw } = statement;
  if (flaw) return { kind: "fail", error: { code: SQLSTATE.SYNTAX_ERROR, message: flaw.message } };
  if (head.verb === "copy") return copyAction(statement);
  if (statement.isMeta) return metaAction(statement);
  const transaction = transactionAction(tokens);
  if (transaction) return transaction;
  if (NO_OP_VERBS.includes(head.verb) && !hasSecondStatement(tokens)) return SKIP;
  if (head.verb === "set" || head.verb === "reset") return settingAction(statement);
  if (head.verb === "discard" && isWord(tokens[1], "all")) return { kind: "run", sql: DISCARD_ALL };
  if (head.object === "system" || head.object === "subscription" || head.verb === "load") {
    return { kind: "skip", warning: "Skipped: this configures the server, not the schema." };
  }
  if (head.object === "database" && !hasSecondStatement(tokens) && !hasWords(tokens, "set")) return SKIP;
  // Setup scripts take a role's password from a variable of psql, as in `password :'secret'`.
  const variable = tokens.find((token, at) => isSymbol(token, ":") && isWord(tokens[at - 1], "password"));
  if (head.object === "role" && variable) return { kind: "run", sql: overwrite(statement, variable, "") };
  if (
    head.verb === "create" &&
    head.object === "index" &&
    NEEDS_REAL_EXTENSION.test(statement.text) &&
    !hasSecondStatement(tokens) &&
    !isWord(tokens[1], "unique")
  )
    return SKIP;
  const concurrently = tokens.find((token) => isWord(token, "concurrently"));
  const isConcurrent = concurrently && (head.object === "index" || hasWords(tokens, "detach", "partition"));
  return { kind: "run", sql: isConcurrent ? overwrite(statement, concurrently, "") : statement.text };
}

/** Detects a missing semicolon, so that skipping this statement doesn't silently skip the next one too. */
function hasSecondStatement(tokens: readonly Token[]): boolean {
  return tokens.slice(1).some((token) => isWord(token, "create", "alter", "drop", "grant", "revoke", "do", "insert"));
}

function settingAction(statement: SourceStatement): LoadAction {
  const { tokens, text } = statement;
  if (hasSecondStatement(tokens)) return { kind: "run", sql: text };
  const name = tokens[isWord(tokens[1], "local", "session") ? 2 : 1];
  if (isIdentifier(name) && NO_OP_SETTINGS.test(name.value)) return SKIP;
  // PGlite has no session user to go back to.
  const resetsUser = isWord(name, "authorization") && (isWord(tokens[0], "reset") || isWord(tokens[3], "default"));
  return { kind: "run", sql: resetsUser ? "set session authorization postgres" : text };
}

const TRANSACTION_WORDS =
  `work transaction isolation level serializable repeatable read committed uncommitted write only
  not deferrable and no chain ,`.split(/\s+/);

function transactionAction(tokens: readonly Token[]): LoadAction | null {
  const [first, ...rest] = tokens;
  const last = tokens.at(-1);
  if (isWord(first, "savepoint", "release", "rollback") && isIdentifier(last) && rest.length > 0) {
    const between = rest.slice(0, -1).map((token) => token.value);
    const form = [first?.value, ...between].join(" ");
    if (form === "savepoint") return { kind: "savepoint", name: last.value };
    if (/^release( savepoint)?$/.test(form)) return { kind: "release", name: last.value };
    if (/^rollback( work| transaction)? to( savepoint)?$/.test(form)) return { kind: "rollback-to", name: last.value };
  }
  if (isWord(first, "prepare") && isWord(rest[0], "transaction")) {
    return {
      kind: "fail",
      error: { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message: "Prepared transactions are not supported" },
    };
  }
  // With any other word the statement is malformed, and is sent to Postgres for its error message.
  if (
    !rest.every((token) => token.kind !== "name" && token.kind !== "string" && TRANSACTION_WORDS.includes(token.value))
  ) {
    return null;
  }
  const chain = hasWords(tokens, "and", "chain");
  if (isWord(first, "begin", "start")) return { kind: "begin" };
  if (isWord(first, "commit", "end")) return { kind: "commit", chain };
  return isWord(first, "rollback", "abort") ? { kind: "rollback", chain } : null;
}

/** COPY FROM STDIN would hang in PGlite, so its data goes through a file. */
function copyAction(statement: SourceStatement): LoadAction {
  const { tokens, copyData } = statement;
  const stream = tokens.find((token, index) => isWord(token, "stdin", "stdout") && isWord(tokens[index - 1], "from"));
  if (copyData !== null && stream) {
    const sql = overwrite(statement, stream, `'${COPY_FILE}'`);
    return { kind: "run", sql: statement.isMeta ? ` ${sql.slice(1)}` : sql };
  }
  if (hasSecondStatement(tokens))
    return { kind: "fail", error: { code: SQLSTATE.SYNTAX_ERROR, message: "This COPY is not supported" } };
  const to = findWords(tokens, "to");
  const isExport =
    to >= 0 && (tokens[to + 1]?.kind === "string" || isWord(tokens[to + 1], "stdout", "stdin", "program"));
  if (isExport) return SKIP;
  return {
    kind: "fail",
    error: { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message: "COPY can't read a file or a program here" },
  };
}

function metaAction({ text, tokens }: SourceStatement): LoadAction {
  // A second backslash starts another command, or SQL.
  const isAlone = !tokens.slice(1).some((token) => isSymbol(token, "\\"));
  if (isAlone && NO_OP_COMMANDS.test(text)) return SKIP;
  if (isAlone && /^\\(c|connect)\b/.test(text)) {
    return { kind: "skip", warning: "Skipped \\connect: all of the SQL is applied to one database." };
  }
  const command = /^\S{1,30}/.exec(text)?.[0];
  const message = `The psql command ${command} is not followed, so the schema may be incomplete. Pass the SQL itself`;
  return { kind: "fail", error: { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message } };
}

function overwrite(statement: SourceStatement, token: Token, replacement: string): string {
  const { text, start } = statement;
  return (
    text.slice(0, token.start - start) + replacement.padEnd(token.end - token.start) + text.slice(token.end - start)
  );
}
