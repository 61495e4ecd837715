import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { constraintScope, isPublicBucket, storedRowConstraints } from "../encode/constraints";
import type { AnalyzedSchema } from "../encode/context";
import { EncodingContext, type RowBinder, type SymbolicTable, type TaintSource } from "../encode/context";
import { evaluate } from "../encode/expression";
import type { Meaning } from "../encode/meaning";
import { codeOf } from "../encode/read";
import { columnIndex, columnOf, makeRow, type SymbolicRow, storedTable } from "../encode/rows";
import { sessionOf } from "../encode/session";
import { boolean, lazyTuple, retyped, symbolic, type Tuple, type Value } from "../encode/value";
import { Watchlist } from "../encode/watchlist";
import { extraConstraintsOn } from "./extra-constraints";
import type { SchemaPair } from "./pair";

/** The stems of nondeterministic values: random ones, counters, and the metadata that a caller sends at sign-up. */
const DRAWN: ReadonlySet<string> = new Set([
  "generated",
  "random",
  "gen_random_bytes",
  "clock_timestamp",
  "user_metadata",
]);

/** Names nondeterministic values so that the nth value of each kind is the same in both executions. */
function drawing(otherwise: (stem: string) => string): (stem: string) => string {
  const counts = new Map<string, number>();
  return (stem) => {
    if (!DRAWN.has(stem)) return otherwise(stem);
    counts.set(stem, (counts.get(stem) ?? 0) + 1);
    return `${stem}#draw ${counts.get(stem)}`;
  };
}

/**
 * An encoding context for the subject, in which the other schema can be executed on the same rows and for the same
 * caller. The rows are any that the subject's constraints admit.
 */
export class ProductEncoding extends EncodingContext {
  /** A context for the other schema's policies and constraints, outside any execution. */
  readonly other: EncodingContext;
  /** The tables that only the other schema has, keyed by the symbolic table that the search grounds. */
  readonly otherTables = new Map<SymbolicTable, Relation>();
  otherTaintSource: TaintSource | null = null;
  private readonly searched = new Map<SymbolicTable, SymbolicTable<SymbolicRow>>();
  private readonly otherCasts: Term[] = [];
  private readonly draw = drawing((stem) => super.uniqueName(stem));

  constructor(
    readonly pair: SchemaPair,
    caller: string,
  ) {
    super(pair.subject.schema, caller);
    // Encode the session first. Otherwise its cast of `sub` would count among the other schema's casts, which may fail.
    sessionOf(this);
    this.other = this.anotherRun();
  }

  override uniqueName(stem: string): string {
    return this.draw(stem);
  }

  /** Prefers rows that both schemas admit, since an example must be seeded in both. */
  override present(table: SymbolicTable, id: Term): Term {
    const atom = super.present(table, id);
    const { relation } = table;
    const twin = relation && this.pair.twinOf(relation);
    if (relation && twin && !admitsEveryRow(this.pair, relation, twin)) {
      const isAdmitted = (): Term => storedRowConstraints(this.other, twin, storedTable(this.other, twin).at(id));
      this.prefer(atom, "replayable", () => this.terms.implies(atom, isAdmitted()), "admitted by both");
    }
    return atom;
  }

  /** A view of this context with the other schema in place of the subject. Terms, facts and the session are shared. */
  anotherRun(watched?: Relation): EncodingContext {
    const { schema } = this.pair.other;
    const exists: RowBinder = (table, body) => {
      const searched = this.searched.get(table);
      return searched ? this.exists(searched, ({ id }) => body(table.at(id))) : this.exists(table, body);
    };
    const own: Partial<EncodingContext> = {
      schema,
      catalog: schema.catalog,
      exists,
      watched: new Watchlist(watched ? [watched] : []),
      touched: new Set(),
      castsThatSucceed: this.otherCasts,
      uniqueName: drawing((stem) => super.uniqueName(stem)),
      present: (table, id) => this.present(this.searched.get(table) ?? table, id),
      meaningOf: (term) => this.meaningIn(schema, term),
      // Soft constraints that would help the other schema's statement succeed are dropped.
      preferGlobally: () => {},
      cached: <T>(key: string, make: () => T): T =>
        this.cached(key, () => {
          const made = make();
          return isStoredTable(made) ? (this.joined(made) as T) : made;
        }),
    };
    return new Proxy<EncodingContext>(this, {
      get: (context, key) =>
        key === "taintSource" ? this.otherTaintSource : Reflect.get(key in own ? own : context, key),
    });
  }

  /** Converts a subject row to the twin's columns. Columns that the subject lacks are unconstrained. */
  asOther(relation: Relation, row: Tuple, id: Term | null = null): Tuple {
    const { pair, other } = this;
    const twin = must(pair.twinOf(relation), "a twin");
    const name = id ? `dropped from ${twin.oid}` : this.uniqueName("dropped");
    const valueIn = (index: number): Value => {
      const column = columnOf(twin, index);
      const shared = pair.twinColumn(twin, index);
      if (isBucketFlag(twin, index)) return boolean(isPublicBucket(other, seen.get(columnIndex(twin, "id"))));
      if (shared >= 0) return retyped(other, row.get(shared), column.type);
      const expr = column.generated && codeOf(other, twin).defaults[index];
      if (expr) return retyped(other, evaluate(expr, constraintScope(other, seen)), column.type);
      const value = symbolic(other, `${name}.${index}`, id ? [id] : [], column.type, {
        value: { kind: "input", name: column.name, type: column.type, column },
      });
      return column.notNull ? { ...value, isNull: FALSE } : value;
    };
    const seen: Tuple = lazyTuple(twin.columns.length, valueIn);
    return seen;
  }

  /**
   * A failing cast is encoded as any value, which must not count as the other schema allowing something. So its casts
   * must succeed whenever the subject's do.
   */
  otherCastsSucceed(): Term {
    return this.terms.implies(this.allSucceed(this.castsThatSucceed), this.allSucceed(this.otherCasts));
  }

  /** The converse of `otherCastsSucceed`. */
  ownCastsSucceed(): Term {
    return this.terms.implies(this.allSucceed(this.otherCasts), this.allSucceed(this.castsThatSucceed));
  }

  private allSucceed(casts: readonly Term[]): Term {
    return this.terms.and(...casts.filter((cast) => !hasPlaceholder(cast)));
  }

  /** Both schemas share a stored column's term, and its meaning names the subject's relation. */
  private meaningIn({ catalog }: AnalyzedSchema, term: Term): Meaning | undefined {
    const meaning = super.meaningOf(term);
    if (meaning?.kind !== "column" || catalog.relations.get(meaning.relation.oid) === meaning.relation) return meaning;
    const [relation, index] = [
      this.pair.twinOf(meaning.relation),
      this.pair.twinColumn(meaning.relation, meaning.index),
    ];
    return relation && index >= 0 ? { ...meaning, relation, index } : undefined;
  }

  /** Makes a table of the other schema share its twin's rows. */
  private joined(table: SymbolicTable<SymbolicRow>): SymbolicTable<SymbolicRow> {
    const relation = must(table.relation);
    const twin = this.pair.twinOf(relation);
    if (!twin || twin.view?.sql !== relation.view?.sql) {
      // With no relation, the subject's replay won't seed this table.
      const searched = { ...table, relation: null };
      this.searched.set(table, searched);
      this.otherTables.set(searched, relation);
      return table;
    }
    const shared = storedTable(this, twin);
    const at = (id: Term): SymbolicRow =>
      this.cached(`twin row ${relation.oid} ${id.id}`, () => {
        const row = shared.at(id);
        return makeRow(id, row.existed, this.asOther(twin, row, id));
      });
    const joined = { name: shared.name, relation, at };
    this.searched.set(joined, shared);
    return joined;
  }
}

/** Whether a formula mentions the placeholder row that stands for all rows of a subquery. */
function hasPlaceholder(formula: Term): boolean {
  const parts = new Set([formula]);
  for (const { args } of parts) for (const arg of args) parts.add(arg);
  return [...parts].some((term) => term.kind === "apply" && /^any \d/.test(term.symbol.name));
}

function admitsEveryRow(pair: SchemaPair, relation: Relation, twin: Relation): boolean {
  return (
    twin.columns.every((_, index) => pair.twinColumn(twin, index) >= 0) &&
    extraConstraintsOn(pair, relation).length === 0
  );
}

function isStoredTable(made: unknown): made is SymbolicTable<SymbolicRow> {
  return typeof made === "object" && made !== null && "constraints" in made && "relation" in made && "at" in made;
}

/** Whether a column is `storage.buckets.public`, which each schema's own SQL sets and which isn't shared. */
export function isBucketFlag(relation: Relation, index: number): boolean {
  return relation.schema === "storage" && relation.name === "buckets" && columnOf(relation, index).name === "public";
}
