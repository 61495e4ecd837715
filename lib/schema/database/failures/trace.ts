/**
 * Bounds what a failed statement would have affected, from its tokens. An unrecognised statement affects everything.
 */

import { quoteIdent } from "../../../core/sql/quote";
import { hasHole, mayName } from "../../../core/sql/templates";
import { isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import type { Arguments } from "../../input/block-strings";
import { argumentsIn, callsIn, mentionedNames, outermost, possibleStatements, splitRunOn } from "../../input/blocks";
import { classify, findWords, hasWords, nameAt, type StatementHead, type WrittenName } from "../../input/classify";
import type { SourceStatement } from "../../input/statements";
import { STAND_INS } from "../platform/stand-ins";
import type { Footprint } from "./footprint";
import { isFreeForm } from "./footprint";

const words = (list: string): string[] => list.split(/\s+/);

const QUERY_VERBS = words("select perform call with values table insert update delete merge truncate copy explain");
const HARMLESS_VERBS =
  words(`comment security lock show refresh vacuum analyze analyse cluster reindex checkpoint listen
  unlisten notify deallocate close fetch move discard begin start`);
/** These commands change what later statements do, or undo earlier ones. */
const WIDE_VERBS = words("reassign import execute prepare commit end rollback abort release savepoint");
const HARMLESS_OBJECTS = [
  ...words("index publication statistics extension sequence collation server tablespace"),
  "text search",
];
const WIDE_OBJECTS = [
  ...words("role database owned operator cast aggregate language system"),
  "default privileges",
  "event trigger",
];
const WIDE_WORDS = words("bypassrls superuser inherit privileges owned tables functions routines schema cascade");

export class FootprintTracer {
  private readonly entered = new Set<string>();

  constructor(private readonly footprint: Footprint) {}

  /**
   * Traces text that Postgres could not parse. It may be several statements, or hide some behind an unbalanced quote.
   */
  unparsed({ tokens, text, source }: SourceStatement): void {
    const isPlainQuote = (token: Token): boolean => token.kind !== "word" && source.text[token.start] !== "$";
    const hidesStatements = tokens.some(
      (token) => token.kind === "unterminated" || (isPlainQuote(token) && /;\s*(--|[a-z]+\s)/i.test(token.value)),
    );
    const unquoted = hidesStatements ? text.replace(/'|\$\w*\$|\/\*/g, " ") : "";
    const closed = tokens.filter((token) => token.kind !== "unterminated");
    for (const reading of [closed, tokenize(unquoted), tokenize(unquoted.replaceAll('"', " "))]) {
      for (const piece of splitRunOn(reading)) {
        // An END that doesn't parse closes a block of PL/pgSQL whose quotes went wrong, and no transaction.
        if (isWord(piece[0], "end")) this.unrecognised(piece);
        else this.statement(piece);
      }
    }
  }

  statement(tokens: readonly Token[]): void {
    const head = classify(tokens);
    const { verb } = head;
    if (head.object !== null) this.definition(tokens, head);
    else if (verb === "grant" || verb === "revoke") this.grant(tokens);
    else if (verb === "do") this.doBlock(tokens);
    else if (verb === "set" || verb === "reset") this.setting(tokens);
    else if (QUERY_VERBS.includes(verb)) this.query(tokens, head);
    else if (WIDE_VERBS.includes(verb)) this.footprint.everything();
    else if (!HARMLESS_VERBS.includes(verb)) this.unrecognised(tokens);
  }

  private definition(tokens: readonly Token[], head: StatementHead): void {
    const { footprint } = this;
    const { verb, name } = head;
    const object = head.object ?? "";
    const cascades = verb === "drop" && isWord(tokens.at(-1), "cascade");
    if (WIDE_OBJECTS.includes(object) || (cascades && object !== "table")) footprint.everything();
    else if (HARMLESS_OBJECTS.includes(object)) return;
    else if (object === "schema") {
      if (verb !== "create" || hasWords(tokens.slice(1), "create") || hasWords(tokens, "grant")) footprint.everything();
    } else if (object === "policy" && head.table) footprint.relation(head.table);
    else if (object === "trigger" && verb === "create" && head.table) this.trigger(tokens, head);
    else if (object === "trigger" || object === "rule") footprint.mentions(mentionedNames(tokens.slice(head.rest)));
    else if (!name) this.unrecognised(tokens);
    else if (object === "function") this.routine(tokens, head);
    else if (object === "type" || object === "domain") {
      for (const type of verb === "drop" ? mentionedNames(tokens.slice(2)) : [name]) footprint.holdersOf(type);
    } else if (object === "table") this.table(tokens, head);
    else if (object.endsWith("view")) {
      footprint.mentions(mentionedNames(tokens.slice(2)), verb === "create" ? "written" : "altered");
      footprint.relation(name);
      this.missingRelation(name);
    } else this.unrecognised(tokens);
  }

  /** The trigger's function would have run for one more table. The function itself is unchanged. */
  private trigger(tokens: readonly Token[], { table, rest }: StatementHead): void {
    this.footprint.relation(table);
    this.footprint.mentions(mentionedNames(tokens.slice(rest)), "written");
  }

  private table(tokens: readonly Token[], { verb, name, rest }: StatementHead): void {
    if (isWord(tokens[2], "all")) this.footprint.everything();
    const { index, at } = this.footprint;
    if (name && tokens.length === rest + 4 && hasWords(tokens, "enable", "row", "level", "security")) {
      for (const relation of index.relations(name, at))
        if (!relation.rlsEnabled && !relation.view) this.footprint.relation(relation);
      return;
    }
    this.footprint.relation(name);
    this.missingRelation(name);
    // A foreign key, a default or a check binds only its own table. These clauses tie it to others.
    const clauses = outermost(tokens.slice(rest));
    const ties = verb === "create" ? ["as", "of", "inherits"] : ["inherit", "attach", "detach"];
    const isRenamed = hasWords(clauses, "rename", "to");
    if (verb === "drop" || isRenamed || clauses.some((token) => isWord(token, ...ties))) {
      this.footprint.mentions(mentionedNames(tokens.slice(rest)));
    }
    if (verb === "drop" && isWord(tokens.at(-1), "cascade")) this.footprint.dependents();
  }

  private missingRelation(name: WrittenName | null): void {
    if (name && this.footprint.index.relations(name, this.footprint.at).length === 0) this.footprint.usersOf(name);
  }

  private routine(tokens: readonly Token[], { verb, name }: StatementHead): void {
    const { footprint } = this;
    footprint.routine(name);
    footprint.usersOf(name);
    if (verb === "create") footprint.code(tokens.slice(1));
    else footprint.mentions(mentionedNames(tokens.slice(2)));
    const clauses = outermost(tokens);
    const at = findWords(clauses, "language");
    const isReadable = at < 0 || ["sql", "plpgsql"].includes(clauses[at + 1]?.value.toLowerCase() ?? "");
    if (!isReadable || buildsSql(tokens)) footprint.everything();
  }

  private grant(tokens: readonly Token[]): void {
    const { footprint } = this;
    const on = findWords(tokens, "on");
    const end = tokens.findIndex((token, at) => at > on && isWord(token, "to", "from"));
    const objects = tokens.slice(on + 1, end < 0 ? undefined : end);
    const names = mentionedNames(outermost(objects));
    const schemaAt = isWord(objects[0], "schema", "all") ? findWords(objects, "schema") : -1;
    if (schemaAt >= 0) {
      const schemas = mentionedNames(objects.slice(schemaAt + 1));
      if (schemas.some(({ name }) => hasHole(name) || footprint.index.catalog.schemas.has(name)))
        footprint.everything();
    } else if (on < 0 || isWord(objects[0], "all", "database", "parameter", "language")) footprint.everything();
    else if (isWord(objects[0], "function", "procedure", "routine")) for (const name of names) footprint.routine(name);
    else if (isWord(objects[0], "sequence", "type", "domain"))
      for (const name of names.slice(1)) footprint.holdersOf(name);
    else for (const name of names) footprint.relation(name);
  }

  private setting(tokens: readonly Token[]): void {
    const decidesLaterDdl = (token: Token): boolean => isWord(token, "role", "authorization", "search_path", "schema");
    if (tokens.slice(1, 4).some(decidesLaterDdl)) this.footprint.everything();
  }

  /** Proofs hold for any rows, so a write counts only for its buckets, and for the DDL in the routines that it runs. */
  private query(tokens: readonly Token[], head: StatementHead): void {
    const { footprint } = this;
    const { index, at } = footprint;
    const writes = tokens.flatMap((token, position) =>
      isWord(token, "insert", "update", "delete", "merge", "truncate", "copy")
        ? (classify(tokens.slice(position, position + 8)).name ?? [])
        : [],
    );
    for (const target of writes) {
      if (target.schema === "pg_catalog" || (target.schema === null && target.name.startsWith("pg_")))
        footprint.everything();
      for (const relation of index.relations(target, at)) {
        if (relation.schema === "storage" && relation.name === "buckets")
          footprint.relation({ schema: "storage", name: "objects" });
        for (const trigger of relation.triggers)
          this.body(index.catalog.routines.get(trigger.routine)?.source?.text ?? "", false);
      }
    }
    if (head.verb === "select" && writes.length === 0 && hasWords(tokens, "into") && this.entered.size === 0) {
      footprint.mentions(mentionedNames(tokens));
    }
    const isCalledForEffect = ["select", "perform", "call"].includes(head.verb);
    const first = nameAt(tokens, isSymbol(tokens[1], "*") && isWord(tokens[2], "from") ? 3 : 1);
    if (isCalledForEffect && first && isSymbol(tokens[first.next], "(") && this.isUnknownRoutine(first.name))
      footprint.everything();
    this.calls(tokens);
  }

  private isUnknownRoutine(name: WrittenName): boolean {
    const isKeyword = name.schema === null && quoteIdent(name.name) !== name.name && /^[a-z_]+$/.test(name.name);
    const isStandIn = Object.values(STAND_INS).some(({ schema }) => schema === name.schema);
    return !isKeyword && !isStandIn && !this.footprint.index.isRoutine(name);
  }

  private calls(tokens: readonly Token[]): void {
    const { index, at } = this.footprint;
    for (const name of callsIn(tokens)) {
      const run = (definition: readonly Token[], bodies: readonly string[]): void => {
        const calls = argumentsIn(tokens, definition);
        for (const args of calls.length > 0 ? calls : [null]) for (const body of bodies) this.body(body, true, args);
      };
      // The final catalog may hold another version, or none: a migration often drops its helper after use.
      for (const { step } of index.applied.slice(0, at)) {
        const { verb, object, name: created } = step.head;
        if (verb === "create" && object === "function" && created && mayName(name.name, created.name))
          run(step.statement.tokens, bodiesOf(step.statement.tokens));
      }
      for (const { origin, source } of index.routines(name, at))
        if (origin === "app" && source) run(tokenize(source.definition), [source.text]);
    }
  }

  private doBlock(tokens: readonly Token[]): void {
    const language = tokens[findWords(tokens, "language") + 1];
    if (!isWord(language, "do") && language?.value.toLowerCase() !== "plpgsql") this.footprint.everything();
    const bodies = tokens.filter((token) => token.kind === "string");
    if (bodies.length === 0) this.unrecognised(tokens);
    for (const body of bodies) this.body(body.value, true, new Map());
  }

  /** Traces a body that would have run. A trigger's dynamic SQL is taken for DML unless its text has a DDL keyword. */
  private body(text: string, anyDynamicSqlCounts: boolean, args: Arguments | null = null): void {
    const key = JSON.stringify([text, args && [...args]]);
    if (this.entered.has(key)) return;
    this.entered.add(key);
    const statements = possibleStatements(text, args);
    if (!statements && (anyDynamicSqlCounts || /\b(create|alter|drop|grant|revoke)\s/i.test(text)))
      this.footprint.everything();
    for (const tokens of (statements ?? []).flatMap(splitRunOn)) {
      const { verb, object } = classify(tokens);
      const isSql = object !== null || ["grant", "revoke", "do", "reassign", "import", ...QUERY_VERBS].includes(verb);
      if (isSql) this.statement(tokens);
      else this.calls(tokens);
    }
  }

  /** Traces an unrecognised statement, which may have a typo in its first words. */
  private unrecognised(tokens: readonly Token[]): void {
    const { footprint } = this;
    const namesRole = mentionedNames(tokens).some(
      ({ name }) => name !== "public" && footprint.index.catalog.roles.has(name),
    );
    const isAboutRoles = namesRole && !hasWords(tokens, "on");
    const isWide = outermost(tokens).some((token) => isWord(token, ...WIDE_WORDS));
    const runsCode = tokens.some((token) => token.kind === "string" && token.value.includes(";"));
    if (isAboutRoles || isWide || buildsSql(tokens)) footprint.everything();
    if (runsCode) for (const body of bodiesOf(tokens)) this.body(body, true);
    footprint.mentions(mentionedNames(tokens));
    if (mentionedNames(tokens).some(({ name }) => name === "buckets"))
      footprint.relation({ schema: "storage", name: "objects" });
  }
}

function bodiesOf(tokens: readonly Token[]): string[] {
  return tokens.filter((token) => token.kind === "string").map((token) => token.value);
}

/** A call of `set_config`, unless it plainly sets one of the app's own settings. */
const SETS_IDENTITY = /\bset_config\b(?!\s*\(\s*'(?!request\.)\w+\.[\w.]+'\s*,)/i;

/** Whether the code has dynamic SQL that could be anything, or can change who the caller is. */
function buildsSql(tokens: readonly Token[]): boolean {
  const hasBareExecute = tokens.some(
    (token, at) => isWord(token, "execute") && !isWord(tokens[at + 1], "function", "procedure", "on"),
  );
  return hasBareExecute || bodiesOf(tokens).some((body) => SETS_IDENTITY.test(body) || isFreeForm(body));
}
