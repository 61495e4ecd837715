import { loadModule } from "libpg-query";
import type { Diagnostic, Finding, IntentSource, Platform } from "../../core/types";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import type { Program } from "../ir/types";
import { readAnswers } from "./answers";
import { readCallers, readSignup } from "./callers";
import { constantCondition, RuleCompiler } from "./compile";
import { type IntentError, locator, reportErrors, type TextRange } from "./errors";
import { declaredOwners, type ReadingContext } from "./identity";
import { gatherEvidence } from "./infer/evidence";
import { inferOwners } from "./infer/owners";
import { normalise, parseIni } from "./ini";
import { isTable } from "./names";
import { groupSections } from "./outline";
import { describeOwner, type Owner, ownerSql } from "./owner";
import { readRoles } from "./roles";
import { type Declared, readSection } from "./section";
import { authenticatedSql, type SessionModel, sessionModelOf } from "./session";
import { generatedText, type Sql } from "./sql";
import { readTrusted } from "./trusted";
import type { Condition, Intent, Ownership, Rule, TableIntent } from "./types";
import { checkUnusedRoles } from "./unused-roles";

export interface IntentRequest {
  readonly db: Database;
  readonly catalog: Catalog;
  readonly program: Program;
  readonly platform: Platform;
  /** The intent file's text. Without one, every rule is inferred. */
  readonly text?: string | null;
  readonly fileName?: string;
  /** Tables that get no rules unless the intent declares some. */
  readonly unjudged?: ReadonlySet<Oid>;
  /** What the project's config says of sign-up. The intent overrides it. */
  readonly signup?: "open" | "closed";
}

export interface ResolvedIntent {
  /** Null if any diagnostic is an error. */
  readonly intent: Intent | null;
  readonly diagnostics: readonly Diagnostic[];
  readonly findings: readonly Finding[];
}

const NOWHERE: TextRange = { start: 0, end: 0 };

/** Reads an intent file against a schema, and infers what it leaves out. Every mistake is reported at once. */
export async function resolveIntent(request: IntentRequest): Promise<ResolvedIntent> {
  const text = normalise(request.text ?? "");
  const locate = locator(request.fileName ?? "hedgerow.intent", text);
  const problems: IntentError[] = [];
  const { db, catalog, program, platform } = request;
  const file = groupSections(parseIni(text, problems), catalog, problems);
  if (file === null) return { intent: null, ...reportErrors(problems, locate) };

  await loadModule();
  const session = sessionModelOf(catalog, platform);
  const roles = readRoles(file.roles, catalog, problems);
  const environment = { catalog, roles, authenticated: authenticatedSql(session) };
  const reading: ReadingContext = { session, environment, problems, usedRoles: new Set() };
  const compiler = new RuleCompiler(db, catalog);
  const evidence = gatherEvidence(session, program);

  async function ownershipOf(
    table: Relation,
    owner: Owner,
    source: IntentSource,
    at: TextRange,
  ): Promise<Ownership | null> {
    const sqlIn = (as: SessionModel): Sql => ownerSql(as, table, owner.ties, table.name, new Set(["old", "new"]));
    const declarable = sqlIn(session);
    const sql = source === "inferred" ? sqlIn({ ...session, parsed: evidence.parsed }) : declarable;
    const result = await compiler.condition(table, sql, false, at);
    if ("expr" in result) {
      const { lines, ...tie } = describeOwner(table, owner);
      const { columns, plain } = owner;
      return {
        ...tie,
        lines: generatedText(sql) === generatedText(declarable) ? lines : [],
        source,
        columns,
        plain,
        owner: result,
      };
    }
    // An inferred owner that Postgres rejects is dropped. The table's rules are then `nobody`, so all access is judged.
    if (source === "declared") problems.push(result);
    return null;
  }

  const owners = declaredOwners(file.tables, reading);
  const ownerships = new Map<Relation, Ownership | null>();
  const declared = new Map<Relation, Declared>();
  const tenantLines = new Map<Relation, TextRange>();
  for (const section of file.tables) {
    const { table, keys } = section;
    let owner = table === null ? null : owners.get(table);
    if (table !== null && owner) {
      const ownership = await ownershipOf(
        table,
        owner,
        "declared",
        keys.identity?.value ?? keys.tenant?.value ?? NOWHERE,
      );
      ownerships.set(table, ownership);
      tenantLines.set(table, keys.tenant?.value ?? NOWHERE);
      if (ownership === null) owner = null;
    }
    const content = await readSection(section, owner, reading, compiler, locate);
    if (table !== null) declared.set(table, content);
  }
  const judged = [...catalog.relations.values()].filter(
    (table) =>
      declared.has(table) ||
      (isJudgedByDefault(table) && !request.unjudged?.has(table.oid)) ||
      isGuardedByPlatform(table),
  );
  await checkUnusedRoles(reading, [...new Set([...declared.keys(), ...judged])], compiler);
  const trusted = readTrusted(file.trusted, catalog, problems);
  const callers = readCallers(file.callers.roles?.value ?? null, catalog, platform, problems);
  const signup = readSignup(file.callers.signup?.value ?? null, request.signup, problems);
  const answers = readAnswers(file.answers, problems);
  if (problems.some(({ warning }) => !warning)) return { intent: null, ...reportErrors(problems, locate) };

  const inferredOwner = inferOwners(session, evidence, owners);
  const tables = new Map<Oid, TableIntent>();
  const guarded = new Map<Oid, TableIntent>();
  for (const table of judged) {
    const guess = ownerships.has(table) ? null : inferredOwner(table);
    const ownership = ownerships.get(table) ?? (guess && (await ownershipOf(table, guess, "inferred", NOWHERE)));
    const tenantLine = tenantLines.get(table);
    const fallback: Rule = {
      ...asRule(ownership?.owner ?? constantCondition(false)),
      text: ownership ? "owner" : "nobody",
      source: ownership?.source ?? "inferred",
      location: tenantLine ? locate(tenantLine) : null,
    };
    const { rules = {}, protections = [], visible = [] } = declared.get(table) ?? {};
    const all = { select: fallback, insert: fallback, update: fallback, delete: fallback, ...rules };
    const isOptional = isGuardedByPlatform(table) && !declared.has(table) && !isJudgedByDefault(table);
    (isOptional ? guarded : tables).set(table.oid, { table: table.oid, ownership, rules: all, protections, visible });
  }
  return { intent: { tables, guarded, trusted, callers, signup, answers }, ...reportErrors(problems, locate) };
}

function asRule(condition: Condition): Condition & Pick<Rule, "branches"> {
  return { ...condition, branches: [condition] };
}

function isJudgedByDefault(relation: Relation): boolean {
  if (!(isTable(relation) || relation.kind === "foreign") || relation.partitionBound !== null) return false;
  return relation.origin === "app" || (relation.origin === "platform" && relation.policies.length > 0);
}

/** The platform's tables of accounts and secrets. They have cells only if a caller has a route to them. */
function isGuardedByPlatform({ schema, name, origin }: Relation): boolean {
  return origin !== "app" && ((schema === "auth" && name === "users") || (schema === "vault" && name === "secrets"));
}
