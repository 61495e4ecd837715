import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { FIRST_USER_OID } from "../../schema/catalog/query";
import type { Routine } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import type { DeclaredType } from "./coerce";
import type { LoweringContext } from "./context";
import { nodesIn, type PgNode, readTree } from "./node-tree";
import { inScratch, SCRATCH } from "./scratch";
import type { SplitStatement } from "./split/split";
import type { WholeProgramFacts } from "./whole-program-facts";

/** One statement, to be compiled as the body of a scratch SQL function. */
export interface Snippet {
  readonly sql: string;
  readonly searchPath: string;
  /** The scratch function's name, if the statement may qualify a parameter with it. */
  readonly name: string | null;
  /**
   * Every name in the statement that could be a parameter. The value is its SQL type, or null if it is no parameter.
   */
  readonly names: ReadonlyMap<string, string | null>;
}

export type Compiled =
  | { readonly ok: true; readonly query: PgNode; readonly parameters: readonly string[] }
  | { readonly ok: false; readonly message: string };

/** Snippets that share one function, which is much cheaper than one each. */
interface Group {
  readonly snippets: Map<string, Snippet>;
  readonly names: Map<string, string | null>;
  readonly searchPath: string;
  name: string | null;
}

interface TypeRequest {
  readonly searchPath: string;
  readonly text: string;
  readonly ofRelation: boolean;
}

const MAX_PARAMETERS = 100;
const PENDING: Compiled = { ok: false, message: "not compiled yet" };

const ATTEMPT = `
create function ${SCRATCH}.attempt(path text, ddl text) returns text language plpgsql as $$
begin
  perform pg_catalog.set_config('search_path', path, true);
  execute ddl;
  return null;
exception when others then
  return sqlerrm;
end $$;
`;

const RESOLVE = `
create function ${SCRATCH}.resolve(path text, name text, of_relation boolean) returns text language plpgsql as $$
begin
  perform pg_catalog.set_config('search_path', path, true);
  if of_relation then
    return (select pg_catalog.concat(reltype, ' -1') from pg_catalog.pg_class
            where oid operator(pg_catalog.=) pg_catalog.to_regclass(name)::pg_catalog.oid);
  end if;
  return pg_catalog.concat(pg_catalog.to_regtype(name)::pg_catalog.oid, ' ', pg_catalog.to_regtypemod(name));
exception when others then
  return null;
end $$;
`;

/**
 * Has Postgres resolve the names in function bodies. Lowering is synchronous, so a request that isn't compiled yet is
 * queued and reported as a failure. `settle` compiles the queue and runs the lowering again.
 */
export class Compiler {
  readonly facts: WholeProgramFacts = { unsplittable: new Set(), hidden: new Map() };
  /** The statements that were split, each with the condition under which its split is sound. */
  readonly splits: { routine: Routine; node: PgNode; isSound: SplitStatement["isSound"] }[] = [];
  private readonly compiled = new Map<string, Compiled>();
  private readonly types = new Map<string, DeclaredType | null>();
  private readonly recordTypes = new Map<string, string>();
  private wantedTypes = new Map<string, TypeRequest>();
  private wanted = new Set<string>();
  private groups: Group[] = [];
  private openGroups: Group[] = [];
  private misses = 0;

  constructor(
    private readonly db: Database,
    readonly context: LoweringContext,
  ) {}

  /** Reruns each job until none of its requests is pending, and returns the results of those last runs. */
  async settle<T>(jobs: readonly (() => T)[]): Promise<T[]> {
    const results: T[] = [];
    const unsettled = new Map(jobs.entries());
    while (unsettled.size > 0) {
      for (const [index, job] of unsettled) {
        [this.misses, this.openGroups] = [0, []];
        results[index] = job();
        if (this.misses === 0) unsettled.delete(index);
      }
      // Types come first: a snippet requested while a variable's type was unknown lacks that variable.
      if (this.wantedTypes.size > 0) await this.resolveTypes();
      else await this.compile(this.groups);
      [this.wanted, this.wantedTypes, this.groups] = [new Set(), new Map(), []];
    }
    return results;
  }

  statement(snippet: Snippet): Compiled {
    const key = JSON.stringify([snippet.sql, snippet.searchPath, snippet.name, parametersOf(snippet.names)]);
    const known = this.compiled.get(key);
    if (known) return known;
    this.misses++;
    if (this.wanted.has(key)) return PENDING;
    this.wanted.add(key);
    const group = this.openGroups.find((open) => fits(open, snippet));
    if (group) join(group, key, snippet);
    else {
      const fresh = groupOf(key, snippet);
      this.groups.push(fresh);
      this.openGroups.push(fresh);
    }
    return PENDING;
  }

  /** The type with this name, or the row type of the relation. Null if there is none. */
  type(searchPath: string, text: string, ofRelation: boolean): DeclaredType | null {
    const key = JSON.stringify([searchPath, text, ofRelation]);
    if (!this.types.has(key)) {
      this.misses++;
      this.wantedTypes.set(key, { searchPath, text, ofRelation });
    }
    return this.types.get(key) ?? null;
  }

  /** The name of a scratch composite type with these column definitions. */
  recordType(columns: string): string {
    const name = this.recordTypes.get(columns) ?? `${SCRATCH}.record_${this.recordTypes.size}`;
    this.recordTypes.set(columns, name);
    return name;
  }

  private async resolveTypes(): Promise<void> {
    const requests = [...this.wantedTypes.values()].map((request) => [
      request.searchPath,
      request.text,
      request.ofRelation,
    ]);
    const rows = await inScratch(
      this.db,
      `${RESOLVE} select ${SCRATCH}.resolve(r ->> 0, r ->> 1, (r ->> 2)::boolean) as place ${eachOf(requests)}`,
    );
    [...this.wantedTypes.keys()].forEach((key, index) => {
      const [type = 0, typmod = -1] = (rows[index]?.place ?? "").split(" ").map(Number);
      this.types.set(key, this.context.catalog.types.has(type) ? { type, typmod } : null);
    });
  }

  private async compile(groups: readonly Group[]): Promise<void> {
    if (groups.length === 0) return;
    const used = new Set(groups.flatMap((group) => [...group.names.values()]));
    const types = [...this.recordTypes].filter(([, name]) => used.has(name));
    const steps = [
      ...types.map(([columns, name]) => ["", `create type ${name} as (${columns})`]),
      ...groups.map((group, index) => [group.searchPath, definitionOf(group, index)]),
    ];
    // Each scratch function's COST is its index, because its name may have to be the original function's.
    const rows = await inScratch(
      this.db,
      `${ATTEMPT}
       create table ${SCRATCH}.outcomes as select n, ${SCRATCH}.attempt(r ->> 0, r ->> 1) as error ${eachOf(steps)};
       set local search_path = pg_catalog;
       select error, prosqlbody::text as tree from ${SCRATCH}.outcomes
       left join pg_proc p on p.oid >= ${FIRST_USER_OID} and procost::int = n - ${types.length} and prosqlbody is not null
         and pronamespace in (select oid from pg_namespace where starts_with(nspname, '${SCRATCH}'))
       where n > ${types.length} order by n`,
    );
    const trees: PgNode[] = [];
    const retries: Group[] = [];
    groups.forEach((group, index) => {
      const { error, tree } = rows[index] ?? {};
      const queries = tree ? nodesIn(readTree(tree)) : [];
      const parameters = parametersOf(group.names).map(([name]) => name);
      [...group.snippets].forEach(([key, snippet], position) => {
        const query = queries.length === group.snippets.size ? queries[position] : undefined;
        if (query) this.compiled.set(key, { ok: true, query, parameters });
        else if (group.snippets.size > 1) retries.push(groupOf(key, snippet));
        else this.compiled.set(key, { ok: false, message: error ?? "it is not one statement" });
      });
      trees.push(...queries);
    });
    await this.context.constants.learn(this.db, trees);
    await this.compile(retries);
  }
}

function eachOf(items: readonly unknown[]): string {
  return `from pg_catalog.json_array_elements(${quoteLiteral(JSON.stringify(items))}) with ordinality as t (r, n) order by n`;
}

function parametersOf(names: ReadonlyMap<string, string | null>): [string, string][] {
  return [...names].flatMap(([name, type]) => (type === null ? [] : [[name, type] as [string, string]]));
}

function groupOf(key: string, snippet: Snippet): Group {
  return join({ snippets: new Map(), names: new Map(), searchPath: snippet.searchPath, name: null }, key, snippet);
}

function join(group: Group, key: string, snippet: Snippet): Group {
  group.snippets.set(key, snippet);
  group.name ??= snippet.name;
  for (const [name, type] of snippet.names) group.names.set(name, type);
  return group;
}

function fits(group: Group, snippet: Snippet): boolean {
  if (group.searchPath !== snippet.searchPath) return false;
  if (parametersOf(group.names).length + parametersOf(snippet.names).length > MAX_PARAMETERS) return false;
  return [...snippet.names].every(([name, type]) => !group.names.has(name) || group.names.get(name) === type);
}

function definitionOf(group: Group, index: number): string {
  const parameters = parametersOf(group.names).map(([name, type]) => `"${name.replaceAll('"', '""')}" ${type}`);
  const schema = group.name === null ? SCRATCH : `${SCRATCH}_${index}`;
  const body = [...group.snippets.values()].map(({ sql }) => `${sql};`).join("\n");
  return `${group.name === null ? "" : `create schema ${schema};`}
    create function ${schema}.${quoteIdent(group.name ?? `snippet_${index}`)}(${parameters.join(", ")})
    returns pg_catalog.void language sql cost ${index + 1} begin atomic ${body} end`;
}
