/**
 * A dump of a whole Supabase database also holds Supabase's own tables, functions and triggers. The Supabase profile
 * replaces them, so that a dump gets the same verdicts as the migrations. What the app added to those schemas is kept.
 */

import { isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import { callsIn, mentionedNames } from "../../input/blocks";
import { classify, findWords, nameAt, type WrittenName } from "../../input/classify";
import { splitStatements } from "../../input/statements";
import type { LoadStep } from "../plan";
import { STAND_INS } from "./stand-ins";
import { SUPABASE_PROFILE, SUPABASE_SCHEMAS } from "./supabase";

const SCHEMAS = new Set([
  ...SUPABASE_SCHEMAS,
  ...Object.values(STAND_INS).flatMap(({ schema }) => schema ?? []),
  ...["_realtime", "_analytics", "pgbouncer", "pgsodium_masks"],
]);
/** The platform schemas in which apps have been able to create objects. */
const SHARED_SCHEMAS = ["auth", "storage", "realtime", "extensions"];
const PLATFORM_OWNER = /^(supabase_.*|pgbouncer)$/;
/** The words that occur in any version of Supabase's `auth.uid()`, `role()`, `email()` and `jwt()`. */
const CLAIM_WORDS =
  /^(select|return|coalesce|nullif|current_setting|true|auth|jwt|uuid|jsonb?|text|request\.jwt\.claims?|)$/;
const CLAIMS: Readonly<Record<string, string>> = { uid: "sub", role: "role", email: "email", jwt: "" };

const keyOf = ({ schema, name }: WrittenName): string => `${schema}.${name}`;

let profileNames: ReadonlySet<string> | undefined;

function isInProfile(name: WrittenName): boolean {
  profileNames ??= new Set(
    splitStatements({ name: "", text: SUPABASE_PROFILE })
      .flatMap(({ tokens }) => classify(tokens).name ?? [])
      .map(keyOf),
  );
  return profileNames.has(keyOf(name));
}

export function isWholeSupabaseDump(steps: readonly LoadStep[]): boolean {
  return steps.some(
    ({ head, statement }) =>
      head.object === "table" &&
      head.name &&
      keyOf(head.name) === "auth.users" &&
      /\braw_user_meta_data\b/.test(statement.text),
  );
}

/** Drops Supabase's unchanged functions. The catalog query has already left out those that platform roles own. */
export function withoutStockFunctions(steps: readonly LoadStep[]): LoadStep[] {
  return steps.filter((step) => {
    const { verb, object, name } = step.head;
    return !(verb === "create" && object === "function" && name && isInProfile(name) && !isRewritten(step));
  });
}

export function withoutSupabaseItself(steps: readonly LoadStep[]): LoadStep[] {
  const added = addedByApp(steps);
  return steps.filter((step) => {
    const { verb, object } = step.head;
    const { tokens } = step.statement;
    if (object === "event trigger") return !callsIn(tokens).some(({ schema }) => SCHEMAS.has(schema ?? ""));
    const target = targetOf(step);
    if (!target || !SCHEMAS.has(target.schema ?? "") || added.has(keyOf(target))) return true;
    const isGrant = verb === "grant" || verb === "revoke";
    if (target.name === "") return isGrant && SHARED_SCHEMAS.includes(target.schema ?? "");
    if (!isInProfile(target)) return false;
    if (object === "trigger") {
      const routine = nameAt(tokens, tokens.findLastIndex((token) => isWord(token, "execute")) + 2)?.name;
      return !routine || !SHARED_SCHEMAS.includes(routine.schema ?? "") || added.has(keyOf(routine));
    }
    if (verb === "copy" || verb === "insert") return ["auth.users", "storage.buckets"].includes(keyOf(target));
    return object === "policy" || object === "rule" || (isGrant && !tokens.some((token) => isWord(token, "function")));
  });
}

/** The app's objects in platform schemas: by their owner, or in a dump without owners, those that app statements name. */
function addedByApp(steps: readonly LoadStep[]): Set<string> {
  const owners = new Map<string, string>();
  const named = new Set<string>();
  for (const step of steps) {
    const { head, statement } = step;
    const owner = isWord(statement.tokens.at(-3), "owner") ? statement.tokens.at(-1)?.value : undefined;
    if (head.name && owner) owners.set(keyOf(head.name), owner);
    if (head.object === "policy" || !SCHEMAS.has(targetOf(step)?.schema ?? "")) {
      for (const name of mentionedNames(statement.tokens)) named.add(keyOf(name));
    }
  }
  const isAdded = (step: LoadStep, name: WrittenName): boolean => {
    if (!SHARED_SCHEMAS.includes(name.schema ?? "") || /\bRETURNS "?event_trigger\b/.test(step.statement.text))
      return false;
    const owner = owners.get(keyOf(name));
    if (owner !== undefined && PLATFORM_OWNER.test(owner)) return false;
    return isInProfile(name) ? isRewritten(step) : owner !== undefined || named.has(keyOf(name));
  };
  return new Set(
    steps.flatMap((step) =>
      step.head.verb === "create" && step.head.name && isAdded(step, step.head.name) ? keyOf(step.head.name) : [],
    ),
  );
}

/** Whether the statement defines `auth.uid()` or a sibling with a body that does more than read its claim. */
function isRewritten({ head, statement: { tokens } }: LoadStep): boolean {
  const name = head.name?.name ?? "";
  if (head.object !== "function" || head.name?.schema !== "auth" || !Object.hasOwn(CLAIMS, name)) return false;
  const start = tokens.findIndex((token) => isWord(token, "as", "return"));
  const body = isWord(tokens[start], "as") ? tokenize(tokens[start + 1]?.value ?? "") : tokens.slice(start);
  const claim = CLAIMS[name];
  return !body.every(
    ({ kind, value }) =>
      (kind === "symbol" && !/\d/.test(value)) ||
      CLAIM_WORDS.test(value) ||
      value === claim ||
      value === `request.jwt.claim.${claim}`,
  );
}

/** The object that a statement of a dump acts on. For a schema, the name is empty. */
function targetOf({ head, statement: { tokens } }: LoadStep): WrittenName | null {
  const isAboutObject = ["grant", "revoke", "comment"].includes(head.verb) || head.object === "default privileges";
  if (head.verb === "select") return mentionedNames(tokens.slice(5, 6)).at(-1) ?? null;
  if (head.object === "schema") return head.verb === "alter" && head.name ? { schema: head.name.name, name: "" } : null;
  if (!isAboutObject) return head.table ?? head.name;
  const schema = findWords(tokens, "schema");
  if (schema >= 0 && isWord(tokens[schema - 1], "on", "in"))
    return { schema: tokens[schema + 1]?.value ?? "", name: "" };
  const dot = tokens.findIndex((token) => isSymbol(token, "."));
  const name = dot > 0 ? nameAt(tokens.slice(dot - 1, dot + 2), 0)?.name : undefined;
  // Supabase's comments are on columns and indexes that the profile may not have.
  return name && head.verb === "comment" ? { ...name, name: "" } : (name ?? null);
}
