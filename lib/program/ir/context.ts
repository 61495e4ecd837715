import type { Location } from "../../core/types";
import type { Catalog, NodeTree, Oid, Relation } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { Constants } from "./constants";
import { nodesIn, type PgNode, readTree, Unsupported } from "./node-tree";
import type { Expr, Query, Slot, SourceId } from "./types";
import { OLD } from "./types";

export interface Cast {
  readonly method: "function" | "binary" | "io";
  readonly routine: Oid;
}

/** The state shared by all lowering of one catalog, with the few facts that lowering needs and the catalog lacks. */
export interface LoweringContext {
  readonly catalog: Catalog;
  readonly constants: Constants;
  /** The casts that an assignment may use, by `source target`. */
  readonly casts: ReadonlyMap<string, Cast>;
  /** The type modifiers of the fields that have one, by `type attnum`. */
  readonly fieldTypmods: ReadonlyMap<string, number>;
  readonly constraintIndexes: ReadonlyMap<Oid, Oid>;
  /** The names in each trigger's REFERENCING clause. */
  readonly transitionTables: ReadonlyMap<Oid, readonly string[]>;
  /** The WHERE of each rewrite rule that has one, by `relation name`. */
  readonly ruleConditions: ReadonlyMap<string, NodeTree>;
  /** The outermost nodes of a tree from the catalog. */
  read(tree: NodeTree): PgNode[];
  newSource(): SourceId;
}

/** A range table entry, with what is needed to resolve references to its columns. */
export interface RangeSource {
  readonly id: SourceId;
  /** The `attnum` at each index, where columns may have been dropped. */
  readonly numbers?: readonly number[];
  /** Set for a function that returns a scalar. A whole-row reference to it means that scalar. */
  readonly scalar?: boolean;
  /** The column types, for all but a relation. An opaque source learns them from the references to it. */
  readonly types?: Oid[];
}

/** One level of query nesting. */
export interface Level {
  readonly parent: Level | null;
  /** Null for the implicit row of a stored expression, such as a policy or a CHECK. */
  readonly query: PgNode | null;
  /** By range table index. */
  readonly sources: Map<number, RangeSource>;
  /** The set-returning calls among the outputs, which have moved to FROM. */
  hoisted?: ReadonlyMap<PgNode, Expr>;
}

/** What resolves the column and parameter references in a subtree. */
export interface LoweringScope {
  readonly context: LoweringContext;
  readonly location: Location | null;
  readonly level: Level | null;
  /** Inlining can multiply a tree's size. Once this many nodes are spent, the rest is opaque. */
  readonly budget: { left: number };
  readonly parameter: (number: number) => Expr;
  /** The field types of a variable of type `record`. */
  readonly recordFields?: (slot: Slot) => readonly Oid[] | undefined;
  /**
   * Set if the text has a literal such as `'now'`. Compiling froze its value, but each real execution reads the clock.
   */
  readonly readsClock?: boolean;
  /** The RETURNING rows of each data-modifying CTE that has been split off as a statement of its own. */
  readonly written?: ReadonlyMap<PgNode, () => Query>;
  /** The recursive CTEs whose self-references give arbitrary rows that hold no data. */
  readonly cutRecursions?: readonly PgNode[];
  /** The outermost CTEs that stand in for a trigger's transition tables. */
  readonly transitions?: readonly string[];
  /** The overloads that a caller's search path may hide. */
  readonly hidden?: ReadonlySet<Oid>;
  readonly caseValue?: () => Expr;
  readonly sublink?: SourceId;
  /** In the action of a rewrite rule: the relation whose rows OLD and NEW are. */
  readonly ruleOn?: Relation;
}

const NODE_BUDGET = 50_000;

export function newScope(
  context: LoweringContext,
  location: Location | null,
  overrides: Partial<LoweringScope> = {},
): LoweringScope {
  const parameter = (): never => {
    throw new Unsupported("a parameter");
  };
  return { context, location, level: null, budget: { left: NODE_BUDGET }, parameter, ...overrides };
}

const FACTS = `
set local search_path = pg_catalog;
select 'cast' as kind, castsource::text || ' ' || casttarget as key, castmethod::text || castfunc as value
from pg_cast where castcontext <> 'e'
union all
select 'typmod', reltype::text || ' ' || attnum, atttypmod::text
from pg_attribute join pg_class c on c.oid = attrelid where atttypmod <> -1 and reltype <> 0
union all
select 'index', oid::text, conindid::text from pg_constraint where contype in ('p', 'u')
union all
select 'rule', ev_class::text || ' ' || rulename, ev_qual::text from pg_rewrite where ev_type <> '1'
union all
select 'transition', oid::text, to_json(array_remove(array[tgoldtable, tgnewtable], null))::text
from pg_trigger where tgoldtable is not null or tgnewtable is not null`;

const contexts = new WeakMap<Catalog, LoweringContext>();
const parsedTrees = new WeakMap<Database, Map<NodeTree, PgNode[]>>();

/** There is one context per catalog, so that source ids are unique across the program and the intent's conditions. */
export async function contextFor(db: Database, catalog: Catalog): Promise<LoweringContext> {
  const known = contexts.get(catalog);
  if (known) return known;
  const facts = await db.lookUp(FACTS);
  if (!facts.ok) throw new Error(`Internal error: could not read the casts: ${facts.error.message}`);
  const entries = (kind: string): [string, string][] =>
    facts.rows.filter((row) => row.kind === kind).map((row) => [row.key ?? "", row.value ?? ""]);
  const trees = parsedTrees.get(db) ?? new Map<NodeTree, PgNode[]>();
  parsedTrees.set(db, trees);
  let lastSource = OLD;
  const context: LoweringContext = {
    catalog,
    constants: new Constants(catalog),
    casts: new Map(entries("cast").map(([key, value]) => [key, readCast(value)])),
    fieldTypmods: new Map(entries("typmod").map(([key, value]) => [key, Number(value)])),
    constraintIndexes: new Map(entries("index").map(([key, value]) => [Number(key), Number(value)])),
    transitionTables: new Map(entries("transition").map(([key, value]) => [Number(key), JSON.parse(value)])),
    ruleConditions: new Map(entries("rule")),
    read(tree): PgNode[] {
      const nodes = trees.get(tree) ?? nodesIn(readTree(tree));
      trees.set(tree, nodes);
      return nodes;
    },
    newSource: () => ++lastSource,
  };
  const defaults = [...catalog.routines.values()].flatMap(({ defaults }) => (defaults ? context.read(defaults) : []));
  await context.constants.learn(db, defaults);
  contexts.set(catalog, context);
  return context;
}

function readCast(text: string): Cast {
  const method = text.startsWith("f") ? "function" : text.startsWith("b") ? "binary" : "io";
  return { method, routine: Number(text.slice(1)) };
}
