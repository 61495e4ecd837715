import { quoteIdent } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { isIdentifier, isSymbol, isWord } from "../../../core/sql/tokens";
import type { SqlError } from "../../connection";
import { callsIn } from "../../input/blocks";
import { findWords, hasWords } from "../../input/classify";
import type { LoadStep } from "../plan";
import { POSTGIS_FUNCTION } from "./postgis";
import { STAND_INS } from "./stand-ins";
import { SUPABASE_ROLES, SUPABASE_SCHEMAS } from "./supabase";

const NO_OP = "select";

/**
 * Equivalent SQL for a statement that failed only because the sandbox differs from its target database, or else null.
 * `redefinedRoles` collects the platform roles that the SQL has created, so that a second CREATE ROLE still fails.
 */
export function equivalentSql(
  step: LoadStep,
  error: SqlError,
  isSupabase: boolean,
  redefinedRoles: Set<string>,
): string | null {
  const { verb, object } = step.head;
  const name = step.head.name?.name ?? "";
  if (error.code === SQLSTATE.INVALID_CATALOG_NAME) return onThisDatabase(step, error);
  if (object === "extension" && verb !== "drop" && /\bversion "|\bupdate path\b/.test(error.message)) {
    return verb === "create" ? withoutVersion(step) : NO_OP;
  }
  if ((verb === "grant" || verb === "revoke") && isOnPostgisFunction(step, error)) return NO_OP;
  if (verb !== "create") return null;
  if (
    error.code === SQLSTATE.UNDEFINED_FUNCTION &&
    hasWords(step.statement.tokens.slice(1, 4), "foreign", "data", "wrapper")
  )
    return withoutHandler(step);
  if (object === "extension" && error.code === SQLSTATE.DUPLICATE_OBJECT) return NO_OP;
  // A dump names the schema that the real extension would have made by then.
  if (object === "extension" && error.code === SQLSTATE.INVALID_SCHEMA_NAME && STAND_INS[name]?.schema)
    return `create extension if not exists ${name} schema pg_catalog`;
  if (
    object === "schema" &&
    error.code === SQLSTATE.DUPLICATE_SCHEMA &&
    step.statement.tokens.length <= step.head.rest + 2
  ) {
    const standIns = Object.values(STAND_INS).map((standIn) => standIn.schema);
    return ["public", ...(isSupabase ? [...SUPABASE_SCHEMAS, ...standIns] : [])].includes(name) ? NO_OP : null;
  }
  const isProvidedRole = name === "postgres" || (isSupabase && SUPABASE_ROLES.includes(name));
  if (object !== "role" || error.code !== SQLSTATE.DUPLICATE_OBJECT || !isProvidedRole || redefinedRoles.has(name))
    return null;
  redefinedRoles.add(name);
  return asAlterRole(step, name);
}

/** The stand-in has few of PostGIS's signatures. Everyone may call its functions, so a grant on one changes nothing. */
function isOnPostgisFunction({ statement: { tokens } }: LoadStep, { code }: SqlError): boolean {
  const [routine, other] = callsIn(tokens);
  const isMissing = code === SQLSTATE.UNDEFINED_FUNCTION || code === SQLSTATE.UNDEFINED_OBJECT;
  return isMissing && !other && hasWords(tokens, "on", "function") && POSTGIS_FUNCTION.test(routine?.name ?? "");
}

/** The sandbox reaches no other server, so a foreign data wrapper needs no code. */
function withoutHandler({ statement: { tokens } }: LoadStep): string | null {
  const name = tokens[4];
  return isIdentifier(name) ? `create foreign data wrapper ${quoteIdent(name.value)}` : null;
}

function onThisDatabase({ statement }: LoadStep, error: SqlError): string | null {
  const missing = /^database "(.*)" does not exist$/s.exec(error.message)?.[1];
  const { tokens, text, start } = statement;
  const token = tokens.find((candidate, index) => candidate.value === missing && isWord(tokens[index - 1], "database"));
  return token ? `${text.slice(0, token.start - start)}postgres${text.slice(token.end - start)}` : null;
}

function withoutVersion({ statement: { tokens, text, start } }: LoadStep): string | null {
  const at = findWords(tokens, "version");
  const [keyword, version] = [tokens[at], tokens[at + 1]];
  return keyword && version ? text.slice(0, keyword.start - start) + text.slice(version.end - start) : null;
}

/** CREATE ROLE's options, applied to the role that is already there. Its memberships become grants. */
function asAlterRole({ statement, head }: LoadStep, name: string): string {
  const { tokens, source } = statement;
  const role = quoteIdent(name);
  const options: string[] = [];
  const grants: string[] = [];
  for (let at = head.rest; at < tokens.length; at++) {
    const joins = isWord(tokens[at], "in");
    if (!joins && !isWord(tokens[at], "role", "user", "admin")) {
      options.push(source.text.slice(tokens[at]?.start, tokens[at]?.end));
      continue;
    }
    if (joins) at++;
    do {
      const other = tokens[++at];
      if (!isIdentifier(other)) break;
      grants.push(
        joins ? `grant ${quoteIdent(other.value)} to ${role}` : `grant ${role} to ${quoteIdent(other.value)}`,
      );
    } while (isSymbol(tokens[at + 1], ",") && ++at);
  }
  return [`alter role ${role} ${options.join(" ").replace("- ", "-")}`, ...grants].join(";\n");
}
