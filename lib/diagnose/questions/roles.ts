/** Names for the tests that are about the caller alone, such as `has_role(auth.uid(), 'admin')`. */

import { quoteIdent } from "../../core/sql/quote";
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import { code, either } from "../../core/words";
import { normalise, parseIni } from "../../program/intent/ini";
import { KEYWORDS } from "../../program/intent/roles";
import type { Catalog } from "../../schema/catalog/types";
import { fingerprint, rewritten } from "../findings/sql-text";

export interface NamedRole {
  /** Its key under `[@roles]`. */
  readonly name: string;
  readonly definition: string;
  /** Roles of one family are asked about together. */
  readonly family: string;
  /** One who has it, for the middle of a sentence. */
  readonly holder: string;
}

export const ADMIN = "admin";
const MAX_NAME_LENGTH = 40;
/** Values that say that a grant is in force, and not what it grants. */
const NO_ROLE = /^(active|approved|accepted|enabled|verified|true|false|authenticated|anon|service_role)$/;

/** Gives each distinct test one name, which nothing in the schema or the intent file has. */
export class RoleBook {
  /** The roles that the intent file defines. */
  readonly declared: string[] = [];
  private readonly names = new Map<string, string>();
  private readonly roles = new Map<string, NamedRole>();
  private readonly taken: Set<string>;

  constructor(catalog: Catalog, intentText: string) {
    const section = parseIni(normalise(intentText), []).find(({ name }) => name?.text.toLowerCase() === "@roles");
    for (const { key, value } of section?.entries ?? []) {
      const name = key.text.toLowerCase().replace(/\s*\(.*/s, "");
      this.declared.push(name);
      if (value && !key.text.includes("(")) this.names.set(keyOf(value.text), name);
    }
    const columns = [...catalog.relations.values()].flatMap((table) =>
      table.origin === "app" || table.policies.length > 0 ? table.columns : [],
    );
    const routines = [...catalog.routines.values()].filter(({ origin }) => origin === "app");
    const inSchema = [...columns, ...routines].map(({ name }) => name.toLowerCase());
    this.taken = new Set([...KEYWORDS, "old", "new", ...this.declared, ...inSchema]);
  }

  /** Null if nothing in the test suggests a name. */
  roleFor(test: string): NamedRole | null {
    const key = keyOf(test);
    const known = this.roles.get(key);
    if (known) return known;
    const label = labelOf(test);
    if (!label) return null;
    const role = { ...label, name: this.names.get(key) ?? this.freeName(label.name), definition: test };
    this.roles.set(key, role);
    return role;
  }

  /** The known roles that a condition tests somewhere inside it. */
  within(condition: string): NamedRole[] {
    return [...this.roles.values()].filter(({ definition }) => condition.includes(definition));
  }

  private freeName(wish: string): string {
    const word = wish
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "_")
      .slice(0, MAX_NAME_LENGTH);
    const base = quoteIdent(word) === word && !KEYWORDS.includes(word) ? word : `role_${word}`;
    let name = base;
    for (let suffix = 2; this.taken.has(name); suffix++) name = `${base}_${suffix}`;
    this.taken.add(name);
    return name;
  }
}

/** Postgres names a table's alias differently from one policy to the next. With a single table, it can be left out. */
function keyOf(test: string): string {
  const tokens = tokenize(test);
  const sources = [...tokens.keys()].filter((at) => isWord(tokens[at], "from", "join"));
  const [from] = sources;
  const [table, next] = from === undefined ? [] : tokens.slice(from + 1);
  const hasAlias = isIdentifier(next) && !isWord(next, "where");
  if (sources.length !== 1 || !isWord(tokens[(from ?? 0) + (hasAlias ? 3 : 2)], "where")) return fingerprint(test);
  const alias = (hasAlias ? next : table)?.value;
  return fingerprint(
    rewritten(
      rewritten(test, (token, at) => {
        if (hasAlias && at === (from ?? 0) + 2) return "";
        return isIdentifier(token) && token.value === alias && isSymbol(tokens[at + 1], ".") ? "t" : undefined;
      }),
    ),
  );
}

function labelOf(test: string): Omit<NamedRole, "definition"> | null {
  const tokens = tokenize(test);
  const isCall = (token: Token, at: number): boolean =>
    isIdentifier(token) && isSymbol(tokens[at + 1], "(") && token.end === tokens[at + 1]?.start;
  const call = tokens.find(
    (token, at) =>
      isCall(token, at) &&
      !isWord(tokens[at - 2], "auth") &&
      !isWord(token, "coalesce", "lower", "current_setting", "nullif", "count"),
  )?.value;
  const isKey = (at: number): boolean =>
    isSymbol(tokens[at - 1], ">") &&
    tokens.slice(at - 3, at).some((token) => isSymbol(token, "-") || isSymbol(token, "#"));
  const strings = tokens.filter((token, at) => token.kind === "string" && !isKey(at)).map(({ value }) => value);
  const values = [...new Set(strings)].filter((value) => /^[a-z][\w .:-]*$/i.test(value) && !NO_ROLE.test(value));
  // A test that something is absent, or that a setting is there, describes no role.
  if (
    tokens.some((token, at) => isWord(token, "not") && !isWord(tokens[at - 1], "is")) ||
    /<>|current_setting/.test(test)
  )
    return null;
  const isAdmin = (word: string): boolean => /admin/i.test(word);

  if (values.length > 0) {
    const name = values.join("_or_");
    if (values.every(isAdmin)) return { name, family: ADMIN, holder: "an admin" };
    const choices = either(values.map((value) => `'${value}'`));
    if (call && /perm|authori|can_|access|right|claim/i.test(call))
      return { name, family: call, holder: `a user with the permission ${choices}` };
    return { name, family: "staff", holder: `a user with the role ${choices}` };
  }
  if (tokens.some(({ kind, value }) => kind !== "symbol" && isAdmin(value) && !value.includes("@")))
    return { name: ADMIN, family: ADMIN, holder: "an admin" };
  if (strings.some((value) => /^\S+@\S+$|^[0-9a-f-]{36}$/i.test(value)))
    return { name: "named_user", family: "named", holder: "a user who is singled out by email address or id" };
  if (call) return { name: call.replace(/^(is|has)_/, ""), family: "staff", holder: `a user who passes ${call}()` };
  const table = tokens.find((_, at) => isWord(tokens[at - 1], "from"));
  if (!isIdentifier(table) || !test.includes("auth.uid()")) return null;
  return { name: `in_${table.value}`, family: "staff", holder: `a user who is listed in ${table.value}` };
}

export function describeRoles(roles: readonly NamedRole[]): string {
  const tests = [...new Set(roles)].map(({ definition }) => definition);
  const [only, more] = tests;
  if (only === undefined) return "";
  return more === undefined
    ? `The policies recognise them by ${code(only)}.`
    : `The policies recognise them in ${tests.length} ways, such as ${code(only)}.`;
}
