import type { Node } from "@pgsql/types";
import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { didYouMean, type IntentError, shown, type TextRange } from "./errors";
import { operandRanges, precedenceOf, type TokenRange, whole } from "./expression";
import { type Frame, openFrame, takenAt } from "./frame";
import { columnNamesOf, type IntentIdentifier, intentName, pathText, spelling } from "./names";
import {
  columnOfRow,
  isFunction,
  isStar,
  type Reference,
  type Row,
  resolveBare,
  resolveQualified,
  unknownQualifier,
} from "./references";
import { KEYWORDS, type RoleDefinition } from "./roles";
import { type CallSite, type Fragment, type NameSite, type RuleSite, siteOf, type TableSite, visibleAt } from "./sites";
import { attributed, fitted, generatedText, joined, needsSpace, type Piece, type Sql, sqlOf } from "./sql";

/** What the named roles and the word `authenticated` mean in one intent file. */
export interface RuleEnvironment {
  readonly catalog: Catalog;
  readonly roles: ReadonlyMap<string, RoleDefinition>;
  readonly authenticated: Sql;
}

/** What `owner` means for a row, in SQL that uses none of the `taken` aliases. */
export type OwnerSql = (alias: string, taken: ReadonlySet<string>) => Sql;

export interface RuleSubject {
  /** Innermost first. The first is the row that `owner`, `old` and `new` are about. */
  readonly rows: readonly [Row, ...Row[]];
  /** The SQL for `owner`, or an error message that says why the word can't be used here. */
  readonly owner: OwnerSql | string;
  /** Aliases of the SQL around the rule. */
  readonly taken?: ReadonlySet<string>;
}

export interface RuleExpansion {
  /** The top-level OR branches. Null if the rule, or a role that it uses, has a mistake. */
  readonly branches: readonly Sql[] | null;
  /** The first use of `old` or `new`. */
  readonly pair: TextRange | null;
  readonly roles: ReadonlySet<RoleDefinition>;
  readonly problems: readonly IntentError[];
}

const PAIR = ["old", "new"];
/** Bounds the expansion, which is exponential when each role uses the next one twice. */
const MAX_PIECES = 200_000;
const MAX_ROLE_DEPTH = 32;
class TooLarge extends Error {}

/** Expands a rule's roles and keywords into plain SQL. The expansion avoids name capture: see `Frame`. */
export function expand(rule: Fragment, subject: RuleSubject, environment: RuleEnvironment): RuleExpansion {
  const run = (rowAlias: string | null): RuleExpansion => new Expander(subject, environment, rowAlias).run(rule);
  const single = run(null);
  if (single.pair === null || single.branches === null) return single;
  // A branch with an unprefixed column must hold for both rows, as it would in a rule without `old` or `new`.
  const [before, after] = [run("old"), run("new")];
  const branches = before.branches?.map((branch, index) => {
    const other = after.branches?.[index] ?? branch;
    return generatedText(other) === generatedText(branch) ? branch : joined("and", [branch, other]);
  });
  return { ...before, branches: branches ?? null };
}

class Expander {
  private readonly problems: IntentError[] = [];
  private readonly used = new Set<RoleDefinition>();
  private readonly rows: readonly [Row, ...Row[]];
  private pair: TextRange | null = null;
  private failed = false;
  private budget = MAX_PIECES;

  constructor(
    private readonly subject: RuleSubject,
    private readonly environment: RuleEnvironment,
    /** In a rule that uses `old` or `new`, the row that unprefixed columns are read from. */
    private readonly side: string | null,
  ) {
    const [row, ...outer] = subject.rows;
    this.rows = [{ ...row, alias: side ?? row.alias }, ...outer];
  }

  run(rule: Fragment): RuleExpansion {
    const taken = new Set([...(this.subject.taken ?? []), ...this.subject.rows.map(({ alias }) => alias), ...PAIR]);
    let branches: Sql[] = [];
    try {
      const frame = this.frame({ fragment: rule, args: new Map(), taken, stack: [], moved: this.rows.length > 1 });
      branches = this.branches(rule.root, whole(rule), frame);
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      this.fail(rule.span, "This rule is too large once its roles are written out.");
    }
    return { branches: this.failed ? null : branches, pair: this.pair, roles: this.used, problems: this.problems };
  }

  private frame(use: Omit<Frame, "aliases">): Frame {
    const { frame, hidden } = openFrame(use);
    if (hidden) this.fail(use.fragment.span, `The alias ${shown(hidden)} hides a table of that name. Choose another.`);
    return frame;
  }

  private branches(node: Node, range: TokenRange, frame: Frame): Sql[] {
    if ("BoolExpr" in node && node.BoolExpr.boolop === "OR_EXPR") {
      const operands = node.BoolExpr.args ?? [];
      const ranges = operandRanges(frame.fragment, operands, range);
      return operands.flatMap((operand, index) => this.branches(operand, must(ranges[index]), frame));
    }
    const site = siteOf(node, frame.fragment);
    const role = site && this.roleAt(site, frame);
    if (!site || !role) return [this.node(node, range, frame)];
    const inner = this.enter(role, site, frame);
    return inner === null ? [] : this.branches(inner.fragment.root, whole(inner.fragment), inner);
  }

  private node(node: Node, range: TokenRange, frame: Frame): Sql {
    const site = siteOf(node, frame.fragment);
    const replaced = site && this.replacement(site, frame);
    if (replaced) return replaced;

    const { tokens, sites } = frame.fragment;
    const pieces: Piece[] = [];
    for (let index = range.first; index < range.end; ) {
      const token = must(tokens[index]);
      const here = sites.get(index);
      const sql = here && here !== site ? this.replacement(here, frame) : null;
      const end = here && sql ? here.end : index + 1;
      const next =
        here && sql ? fitted(sql, here.kind === "table" ? "or" : here.accepts) : [{ text: token.text, from: token }];
      const last = pieces.at(-1)?.text ?? "";
      if (last !== "" && needsSpace(last, next[0]?.text ?? "", token.spaced)) pieces.push({ text: " ", from: null });
      this.budget -= next.length;
      if (this.budget < 0) throw new TooLarge();
      for (const piece of next) pieces.push(piece);
      index = end;
    }
    return { pieces, precedence: precedenceOf(node, range) };
  }

  /** The SQL that replaces a site's tokens, or null if they are kept. */
  private replacement(site: RuleSite, frame: Frame): Sql | null {
    if (site.kind === "table") return this.table(site, frame);
    const role = this.roleAt(site, frame);
    if (role === null) return site.kind === "name" ? this.name(site, frame) : this.checkFunction(site);
    const inner = this.enter(role, site, frame);
    return inner === null ? this.fail() : this.node(inner.fragment.root, whole(inner.fragment), inner);
  }

  /** The role that a name or call stands for. A call that doesn't fit the role goes to a function of that name. */
  private roleAt(site: NameSite | CallSite, frame: Frame): RoleDefinition | null {
    const [name, qualifier] = site.kind === "name" ? site.parts : [site.path.name, site.path.schema];
    if (!name || qualifier || name.quoted || (site.kind === "name" && frame.args.has(name.value))) return null;
    const role = this.environment.roles.get(name.value) ?? null;
    if (role === null || site.kind === "name") return role;
    const fits = role.parameters.length > 0 && site.args?.length === role.parameters.length;
    return (fits && frame.stack.at(-1) !== role) || !isFunction(site.path, this.environment.catalog) ? role : null;
  }

  private enter(role: RoleDefinition, site: NameSite | CallSite, frame: Frame): Frame | null {
    const at = site.kind === "name" ? must(site.parts[0]).at : site.path.at;
    const args = site.kind === "name" ? [] : site.args;
    if (--this.budget < 0 || frame.stack.length > MAX_ROLE_DEPTH) throw new TooLarge();
    this.used.add(role);
    if (frame.stack.includes(role)) {
      const cycle = [...frame.stack.slice(frame.stack.indexOf(role)), role].map(({ name }) => name).join(" → ");
      const hint = frame.stack.at(-1) === role ? " If you mean a column, put its name in double quotes." : "";
      this.fail(at, `A role can't be defined by itself: ${cycle}.${hint}`);
    } else if (role.body === null) this.fail();
    else if (args?.length !== role.parameters.length) {
      const form = role.parameters.length > 0 ? `${role.name}(${role.parameters.join(", ")})` : role.name;
      this.fail(
        at,
        `This role is written ${shown(form)}, with ${role.parameters.length || "no"} argument${role.parameters.length === 1 ? "" : "s"}.`,
      );
    } else {
      const values = args.map(({ node, range }) => this.node(node, range, { ...frame, moved: true }));
      return this.frame({
        fragment: role.body,
        args: new Map(role.parameters.map((parameter, index) => [parameter, must(values[index])])),
        taken: takenAt(site, frame),
        stack: [...frame.stack, role],
        moved: frame.moved || site.scope !== null,
      });
    }
    return null;
  }

  private name(site: NameSite, frame: Frame): Sql | null {
    const [first, second, third] = site.parts;
    const name = must(first);
    if (second === undefined) {
      if (isStar(name)) return null;
      const arg = name.quoted ? undefined : frame.args.get(name.value);
      // Only a column or something in parentheses takes a subscript.
      if (arg) return frame.fragment.tokens[site.end]?.text === "[" ? { ...arg, precedence: "operator" } : arg;
      if (!name.quoted && KEYWORDS.includes(name.value)) return this.word(name, site, frame);
      const words = [...KEYWORDS, ...this.environment.roles.keys(), ...frame.args.keys()];
      return this.reference(resolveBare(site, name, this.rows, words), site, frame);
    }
    const found = resolveQualified(site, this.rows);
    if (found !== null) return this.reference(found, site, frame);
    if (third !== undefined || !PAIR.includes(name.value)) return this.report(unknownQualifier(site, this.rows));

    this.pair ??= name.at;
    const { table } = this.rows[0];
    if (second.value === "owner" && !second.quoted && spelling(second, columnNamesOf(table)) === null) {
      return this.owner([name.value], second.at, takenAt(site, frame));
    }
    return this.reference(columnOfRow({ table, alias: name.value }, second), site, frame);
  }

  private reference(found: Reference, site: NameSite, frame: Frame): Sql | null {
    const name = must(site.parts.at(-1));
    const at = { start: must(site.parts[0]).at.start, end: name.at.end };
    const unclear = (): Sql => this.fail(at, `Say which table ${shown(name.value)} is from, by an alias of its own.`);
    if (found.kind === "mistake") return this.report(found.problem);
    if (found.kind === "uncertain") {
      const mayBeRow = this.side !== null && columnNamesOf(this.rows[0].table).includes(name.value);
      return frame.moved || mayBeRow ? unclear() : null;
    }

    if (found.kind === "inner" && site.parts.length === 1 && found.column !== null) {
      if (!frame.moved) return sqlOf(quoteIdent(found.column), "atom", at);
      const nearest = visibleAt(site).find((binding) => binding.name === found.binding.name);
      if (nearest !== found.binding || nearest.name === "") return unclear();
    }
    const alias = quoteIdent(found.kind === "row" ? found.row.alias : must(frame.aliases.get(found.binding)));
    if (found.column === null) return sqlOf(alias, "atom", at);
    return sqlOf(`${alias}.${isStar(name) ? "*" : quoteIdent(found.column)}`, "atom", at);
  }

  private word(name: IntentIdentifier, site: NameSite, frame: Frame): Sql {
    const { table, alias } = this.rows[0];
    const columns = [...columnNamesOf(table), ...visibleAt(site).flatMap((binding) => binding.columns)];
    // A bare `owner` nearly always means the keyword, so it gets a warning only as an operand.
    if (columns.includes(name.value) && (name.value !== "owner" || site.accepts === "atom")) {
      const message = `This is the word ${shown(name.value)}. For the column of that name, write "${name.value}".`;
      this.problems.push({ at: name.at, message, warning: true });
    }
    if (name.value === "owner") return this.owner(this.side === null ? [alias] : PAIR, name.at, takenAt(site, frame));
    if (name.value === "authenticated") return attributed(this.environment.authenticated, name.at);
    return sqlOf(name.value === "public" ? "true" : "false", "atom", name.at);
  }

  private owner(aliases: readonly string[], at: TextRange, taken: ReadonlySet<string>): Sql {
    const { owner } = this.subject;
    if (typeof owner === "string") return this.fail(at, owner);
    return attributed(
      joined(
        "and",
        aliases.map((alias) => owner(alias, taken)),
      ),
      at,
    );
  }

  /** Qualifies a table by its schema, so that a WITH query around a role's use can't capture the table's name. */
  private table({ binding, name, aliased }: TableSite, frame: Frame): Sql {
    const written = frame.fragment.tokens.slice(name.first, name.end);
    const table = binding.relation ? qualifiedName(binding.relation) : written.map(({ text }) => text).join("");
    const alias = must(frame.aliases.get(binding));
    const text = aliased || alias !== binding.name ? `${table} ${quoteIdent(alias)}` : table;
    return sqlOf(text, "atom", must(written[0]));
  }

  private checkFunction(site: CallSite): Sql | null {
    const { catalog, roles } = this.environment;
    if (isFunction(site.path, catalog)) return null;
    const own = [...catalog.routines.values()].filter(({ origin }) => origin !== "system").map(intentName);
    const name = pathText(site.path);
    this.fail(
      site.path.at,
      `There is no role or function ${shown(name)}.${didYouMean(name, [...roles.keys(), ...own])}`,
    );
    return null;
  }

  /** Records an error, unless it is reported elsewhere. Returns a placeholder, so that later errors are found too. */
  private fail(at?: TextRange, message = ""): Sql {
    this.failed = true;
    if (at !== undefined && message !== "") this.problems.push({ at, message });
    return sqlOf("null", "atom");
  }

  private report(problem: IntentError): Sql {
    this.problems.push(problem);
    return this.fail();
  }
}

export function rowOf(table: Relation): Row {
  return { table, alias: table.name };
}
