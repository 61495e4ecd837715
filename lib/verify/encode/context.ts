import { getOrCreate } from "../../core/collections";
import type { ServerVersions } from "../../core/postgres-version";
import type { Location, Platform } from "../../core/types";
import type { EffectAnalysis } from "../../program/ir/effect-analysis";
import type { Expr, Program } from "../../program/ir/types";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, Terms } from "../../smt/factory";
import type { FunctionSymbol, Sort, Term } from "../../smt/types";
import type { InputPart } from "./input-parts";
import type { Meaning } from "./meaning";
import type { PolicyClause } from "./policies";
import type { State } from "./state";
import type { Value } from "./value";
import { Watchlist } from "./watchlist";

/** A loaded schema, shared by all verification conditions about it. */
export interface AnalyzedSchema {
  readonly catalog: Catalog;
  readonly program: Program;
  readonly effects: EffectAnalysis;
  readonly platform: Platform;
  /** The schemas that Supabase's API serves. */
  readonly exposed: ReadonlySet<string>;
  /** The schemas in which the API also finds computed fields. */
  readonly extraSearchPath: ReadonlySet<string>;
  readonly server: ServerVersions;
  /** The access token hook that the config names. Null if it has none, and absent if there is no config. */
  readonly accessTokenHook?: string | null;
  /** Whether a declared rule reads the `user_metadata` claim. */
  readonly rulesTrustMetadata?: boolean;
  /** The functions and views that the intent trusts. */
  readonly trusted: ReadonlySet<Oid>;
}

/**
 * The kinds of soft constraint, from the highest priority to the lowest. A proof assumes none. The search for an attack
 * assumes all and relaxes the lowest first, so the kinds that it had to relax describe the attack.
 */
export const SOFT_KINDS = [
  "steer",
  "explained",
  "replayable",
  "as-written",
  "no-secret",
  "anyone",
  "stranger",
  "established",
  "unsigned",
  "victim",
  "unchosen",
  "filtered",
  "tidy",
] as const;
export type SoftKind = (typeof SOFT_KINDS)[number];

/** A formula that is asserted once the solver sees the term that it is attached to. A fact has no `softKind`. */
export interface Attachment {
  readonly softKind: SoftKind | null;
  readonly build: () => Term;
}

/** A set of symbolic rows: a stored table, the elements of arrays, or the rows of a caller's INSERT. */
export interface SymbolicTable<T = unknown> {
  readonly name: string;
  readonly relation: Relation | null;
  at(id: Term): T;
  /** The constraints that every present row satisfies. */
  constraints?(id: Term): Term;
}

/** An atom that stands for "some row of `table` satisfies `body`". */
export interface Quantifier {
  readonly table: SymbolicTable;
  readonly body: (id: Term) => Term;
}

/** How a scan finds its rows: by a quantifier, or by naming one row (see `pick`). */
export type RowBinder = <T>(table: SymbolicTable<T>, body: (row: T) => Term) => Term;

/** A construct that is not modelled. An UNKNOWN verdict names it as its reason. */
export interface OpaqueConstruct {
  readonly what: string;
  readonly location: Location | null;
  readonly routine: Oid | null;
  /** The condition under which the encoding of the construct is exact. */
  readonly unless?: Term;
  /** Sentences that say why it blocks a proof, where it is known to be a risk and not merely unmodelled. */
  readonly explanation?: string;
}

/** A way in which the encoding under-approximates Postgres. A proof that relies on one lists it. */
export type EncodingAssumption = "fresh-uuid" | "triggers-row-by-row";

/** The row that a read query tracks, and the condition under which each of its columns must stay hidden. */
export interface TaintSource {
  readonly table: Relation;
  readonly id: Term;
  readonly hidden: (column: string) => Term;
  /** Holds when a match with the row taints all columns of the other row, as it does if none of its own is shown. By default it is true. */
  readonly taintsWholeMatch?: Term;
  /** Whether a match taints the texts of the other row in any case, since a name or a title says which row it is. */
  readonly taintsMatchedTexts?: boolean;
  /** Whether a flag that says which rows of a result match the row counts as a read of it. */
  readonly isShownByFlags?: boolean;
  /** Whether the rule is declared. Then Postgres's own errors, the caller's token and what outlasts a step are read too. */
  readonly isDeclared?: boolean;
  /** Whether the row's rule permits the caller in a later state. By default it never does. */
  readonly isPermittedIn?: (state: State) => Term;
  /** Whether the values that a step writes to the row are tainted too, so that the row may also be a new one. */
  readonly includesWrites?: boolean;
  /** Holds when a value that the row is given in a column tells the reader nothing. By default it never does. */
  readonly isKnown?: (column: number, value: Value) => Term;
  /** An atom for a part of an input of another user's step, which holds if the step stores that part in the row. */
  readonly inputTaint?: (part: InputPart, type: Oid) => Term;
}

/** Thrown when a query is too large to encode. The limit counts work, so it is the same on every machine. */
export class BudgetExceeded extends Error {
  constructor(readonly work: number) {
    super("The query is too large");
  }
}

const ABOUT_THE_ATTACKER: ReadonlySet<SoftKind> = new Set(["anyone", "stranger", "unchosen"]);

const MAX_ENCODING_STEPS = 100_000;
const MAX_TERMS = 250_000;

/** The terms of one verification condition, and what the search and the replay need to know about them. */
export class EncodingContext {
  readonly terms = new Terms();
  /** An atom that every query asserts. Global facts and soft constraints are attached to it. */
  readonly root = this.terms.variable("question", BOOL);
  readonly attachments = new Map<Term, Map<string, Attachment>>();
  /** Terms that gained an attachment since the search last looked. */
  readonly newlyAttached: Term[] = [];
  readonly quantifiers = new Map<Term, Quantifier>();
  readonly deferredAtoms = new Map<Term, { readonly name: string; readonly build: () => Term }>();
  readonly lazyParts = new Set<Term>();
  readonly tablesByPresence = new Map<FunctionSymbol, SymbolicTable>();
  readonly sorts = new Map<Oid, Sort>();
  /** The values of constant expressions. */
  readonly literals = new Map<Expr, Value>();
  /** The results of deterministic code, by the code and then by its arguments and data. */
  readonly sharedResults = new Map<object, Map<string, unknown>>();
  readonly meanings = new Map<FunctionSymbol, Meaning>();
  /** Atoms that the solver should try as true first. */
  readonly phaseHints = new Set<Term>();
  readonly formulasWithoutWitness = new Set<Term>();
  readonly freeAtoms = new Set<Term>();
  /** Each encoded policy clause, so that a finding can name the one that let an attack through. */
  readonly clauseTerms: { readonly clause: PolicyClause; readonly passes: Term; readonly isTopLevel: boolean }[] = [];
  readonly opaqueTerms = new Map<Term, OpaqueConstruct>();
  /** The assumption that a proof makes if it involves a term. */
  readonly assumptions = new Map<Term, EncodingAssumption>();
  /** The symbols and terms whose values the caller chooses. */
  readonly callerChosen = new Set<FunctionSymbol | Term>();
  /** Unconstrained values whose inputs are not known. */
  readonly untraced = new Set<Term>();
  /** The relations and routines that the encoding went through. */
  readonly touched = new Set<Oid>();
  /** Atoms that say that a cast succeeds, in order of use. */
  readonly castsThatSucceed: Term[] = [];
  readonly watched = new Watchlist();
  /** The deferred atoms that are defined only once a replay is sought. Null if the query postpones none. */
  postponedAtoms: Set<Term> | null = null;
  /** The trusted functions, views and tables that the query ignored. */
  readonly trustedUsed = new Set<Oid>();
  /** Follows the triggers of the caller's own statement one row at a time, as the steps of a chain. */
  rowsAreSteps = false;
  /** Set for the server, whose writes to other rows only make another state that a proof starts from. */
  readonly changesOneRow: boolean = false;
  /** The state that volatile functions in a policy see, with other rows of the caller's statement already written. */
  midStatement: State | null = null;
  taintSource: TaintSource | null = null;
  /** The condition under which a stored row may name the caller, who still counts as a stranger to all others. */
  isOwnRow: (relation: Relation, id: Term) => Term = () => FALSE;
  /** Whether a stranger's custom settings may hold an id, as they do where no token says who the caller is. */
  identifiesBySetting = false;
  /** Called for each term that the search meets, in time to attach soft constraints to it. */
  onTerm: ((term: Term) => void) | null = null;
  /** The condition under which the caller may read a stored column, so that its value is no secret. */
  canRead: (relation: Relation, id: Term, column: number) => Term = () => FALSE;

  /** The tables in which a tainted value may have been stored. */
  readonly tablesWithCopies = new Set<Oid>();
  /** The materialized views that a declared rule reads. A query may take them as refreshed after every step. */
  ruledViews: ReadonlySet<Oid> = new Set();
  /** The select rule of a table, if it has one. */
  selectRuleOf: (table: Relation) => Expr | undefined = () => undefined;
  /** Null in the attacker's own context. In another user's (see `asOtherUser`), it is the attacker's context. */
  readonly attacker: EncodingContext | null = null;
  /** Whether some write was replaced by its effect summary for lack of budget, so that a model may be spurious. */
  hasCoarseWrites = false;
  /** What the search has cost, in the time that it takes to make a term. */
  searchWork = 0;

  private readonly cache = new Map<string, unknown>();
  private readonly sources = new Map<Term, () => readonly Term[]>();
  private depth = 0;
  private counter = 0;
  private steps = 0;

  constructor(
    readonly schema: AnalyzedSchema,
    /** The role that the caller acts as. */
    readonly caller: string,
    /** The fraction of each budget that this query gets. */
    readonly budgetShare = 1,
  ) {}

  get catalog(): Catalog {
    return this.schema.catalog;
  }

  /**
   * This context with the role and session of a second user: a victim, or another account of the attacker. Terms and
   * facts are shared. That user need not be a stranger, so such soft constraints get the lowest priority.
   */
  asOtherUser(role: string, changesOneRow = false): EncodingContext {
    const attacker = this.attacker ?? this;
    const own: Partial<EncodingContext> = {
      caller: role,
      attacker,
      changesOneRow,
      prefer: (term, kind, build, key) =>
        attacker.prefer(term, ABOUT_THE_ATTACKER.has(kind) ? "tidy" : kind, build, key ?? kind),
    };
    return new Proxy(attacker, { get: (context, key) => Reflect.get(key in own ? own : context, key) });
  }

  spend(): void {
    if (++this.steps > MAX_ENCODING_STEPS * this.budgetShare || this.terms.size > MAX_TERMS * this.budgetShare)
      throw new BudgetExceeded(this.work);
  }

  /** The fraction of this query's budget that the encoding has used. */
  get spent(): number {
    return Math.max(this.steps / MAX_ENCODING_STEPS, this.terms.size / MAX_TERMS) / this.budgetShare;
  }

  /** What the query has cost so far, in the same unit. It is the same on every machine. */
  get work(): number {
    return this.terms.size + this.steps + this.searchWork;
  }

  uniqueName(stem: string): string {
    return `${stem}#${++this.counter}`;
  }

  cached<T>(key: string, make: () => T): T {
    return getOrCreate(this.cache, key, make) as T;
  }

  peek<T>(key: string): T | undefined {
    return this.cache.get(key) as T | undefined;
  }

  apply(name: string, args: readonly Term[], sort: Sort, meaning?: Meaning): Term {
    const term = this.terms.apply(name, args, sort);
    if (meaning && term.kind === "apply" && !this.meanings.has(term.symbol)) this.meanings.set(term.symbol, meaning);
    return term;
  }

  meaningOf(term: Term): Meaning | undefined {
    return term.kind === "apply" ? this.meanings.get(term.symbol) : undefined;
  }

  /** Attaches a formula that holds in every real database. A formula that doesn't would give false proofs. */
  fact(term: Term, key: string, build: () => Term): void {
    this.attach(term, key, null, build);
  }

  prefer(term: Term, kind: SoftKind, build: () => Term, key: string = kind): void {
    this.attach(term, `soft:${key}`, kind, build);
  }

  /** Adds a soft constraint that applies to the whole query. */
  preferGlobally(kind: SoftKind, build: () => Term): void {
    this.prefer(this.root, kind, build, this.uniqueName(kind));
  }

  /** An atom that is always true, and activates a soft constraint wherever an attack relies on the atom. */
  preferring(kind: SoftKind, build: () => Term): Term {
    const atom = this.terms.fresh("preferring", BOOL);
    this.fact(atom, "true", () => atom);
    this.prefer(atom, kind, build);
    return atom;
  }

  /** An unconstrained atom. The search prefers it false, because a replay can't make it true. */
  freeAtom(name: string, opaque?: OpaqueConstruct): Term {
    const atom = this.terms.fresh(name, BOOL);
    this.freeAtoms.add(atom);
    this.prefer(atom, "replayable", () => this.terms.not(atom));
    if (opaque) this.opaqueTerms.set(atom, opaque);
    return atom;
  }

  /** An unconstrained atom that blocks a proof, and that no replay could confirm. */
  undecidable(opaque: OpaqueConstruct): Term {
    const atom = this.freeAtom("undecidable", opaque);
    this.prefer(atom, "steer", () => this.terms.not(atom));
    return atom;
  }

  /** An atom for a formula that most proofs never need. It is built when a model first relies on it. */
  deferred(name: string, build: () => Term): Term {
    const atom = this.terms.fresh(name, BOOL);
    this.deferredAtoms.set(atom, { name, build: this.atThisDepth(build) });
    return atom;
  }

  /** As `deferred`, for an accident such as a failed constraint, which a replay must avoid and few proofs rest on. */
  postponed(name: string, build: () => Term): Term {
    const atom = this.deferred(name, build);
    this.postponedAtoms?.add(atom);
    return atom;
  }

  /** As `deferred`, for a part of the access itself, which the account of an attack must look into. */
  lazyPart(name: string, build: () => Term): Term {
    const atom = this.deferred(name, build);
    this.lazyParts.add(atom);
    return atom;
  }

  /** Marks a formula that constrains the solver, but contributes no value to the witness. */
  withoutWitness(formula: Term): Term {
    if (formula.args.length > 0) this.formulasWithoutWitness.add(formula);
    return formula;
  }

  rowSort(table: SymbolicTable): Sort {
    return this.terms.sort(`row of ${table.name}`);
  }

  present(table: SymbolicTable, id: Term): Term {
    const atom = this.terms.apply(`in ${table.name}`, [id], BOOL);
    if (atom.kind === "apply") this.tablesByPresence.set(atom.symbol, table);
    return atom;
  }

  /**
   * Exact. The body is first run on a placeholder, so that two subqueries that say the same share one atom.
   * Placeholders are numbered by depth, which keeps an inner one from capturing an outer one.
   */
  readonly exists: RowBinder = (table, body) => {
    const pattern = this.probe(this.rowSort(table), (placeholder) => body(table.at(placeholder)));
    if (pattern === FALSE) return FALSE;
    return this.cached(`exists ${table.name} ${this.depth} ${pattern.id}`, () => {
      const atom = this.terms.fresh(`some ${table.name}`, BOOL);
      this.quantifiers.set(atom, { table, body: this.atThisDepth((id: Term) => body(table.at(id))) });
      this.derive(atom, pattern);
      return atom;
    });
  };

  probe<T>(sort: Sort, use: (placeholder: Term) => T): T {
    const placeholder = this.terms.variable(`any ${this.depth}`, sort);
    this.depth++;
    try {
      return use(placeholder);
    } finally {
      this.depth--;
    }
  }

  get nesting(): number {
    return this.depth;
  }

  /** Records that a fresh term is computed from `source`. */
  derive(term: Term, source: Term | (() => readonly Term[])): void {
    this.untraced.delete(term);
    this.sources.set(term, typeof source === "function" ? this.atThisDepth(source) : () => [source]);
  }

  /** The first subterm that passes the test, looking through `derive` as well. */
  find(start: Term, test: (term: Term) => boolean): Term | undefined {
    const seen = new Set([start]);
    for (const term of seen) {
      if (test(term)) return term;
      for (const arg of term.args) seen.add(arg);
      for (const source of this.sources.get(term)?.() ?? []) seen.add(source);
    }
    return undefined;
  }

  dependsOnCaller(start: Term): boolean {
    const isChosen = (term: Term): boolean =>
      this.callerChosen.has(term) || (term.kind === "apply" && this.callerChosen.has(term.symbol));
    return this.find(start, isChosen) !== undefined;
  }

  isUntraced(start: Term): boolean {
    return this.find(start, (term) => this.untraced.has(term)) !== undefined;
  }

  private attach(term: Term, key: string, soft: SoftKind | null, build: () => Term): void {
    let attached = this.attachments.get(term);
    if (!attached) {
      attached = new Map();
      this.attachments.set(term, attached);
    }
    if (attached.has(key)) return;
    attached.set(key, { softKind: soft, build: this.atThisDepth(build) });
    this.newlyAttached.push(term);
  }

  private atThisDepth<A extends unknown[], R>(build: (...args: A) => R): (...args: A) => R {
    const depth = this.depth;
    return (...args) => {
      const outer = this.depth;
      this.depth = depth;
      try {
        return build(...args);
      } finally {
        this.depth = outer;
      }
    };
  }
}
