/**
 * What the catalog can say that the engine doesn't model. Each fact withholds the proofs that it could affect.
 * `test/closed-world` lists every catalog column, and holds these to that list.
 */

import { quoteLiteral } from "../../core/sql/quote";
import { COMMANDS } from "../../core/types";
import { reachableCode } from "./auth-functions";
import { appSqlOf } from "./lookup";
import { isUnusualSetting } from "./opaque-settings";
import { hasPrivilege, rlsApplies } from "./privileges";
import { FIRST_USER_OID, type Reader, selectRows, xminOf } from "./query";
import type { Catalog, Oid, Routine } from "./types";

export interface OpaqueFact {
  /** Sentences for the user. */
  readonly message: string;
  /**
   * The proofs that it withholds: all, those that rest on the routine's behaviour, or those that need callers not to
   * run it.
   */
  readonly affects: "everything" | "behaviour" | "route";
  readonly routine: Oid | null;
  /** The transaction that wrote the catalog row. */
  readonly definedBy: number;
}

interface Kind extends Pick<OpaqueFact, "affects"> {
  /** Selects a name, a routine or NULL, and an `xmin`. */
  readonly query: string;
  readonly message: (name: string) => string;
  /** A further test of the routine. */
  readonly applies?: (catalog: Catalog, routine: Routine) => boolean;
}

const isOwn = (catalog: string, oid: string): string =>
  `${oid} >= ${FIRST_USER_OID} and not exists (
    select from pg_depend where classid = '${catalog}'::regclass and objid = ${oid} and deptype = 'e')`;

const routinesWhere = (condition: string): string =>
  `select p.proname, p.oid, ${xminOf("p")} from pg_proc p where ${isOwn("pg_proc", "p.oid")} and ${condition}`;

/** Each of the app's routines that a node tree calls, as `callee`. */
const calledIn = (tree: string): string =>
  `regexp_matches(${tree}::text, ':(?:op)?funcid (\\d+)', 'g') found
  join pg_proc callee on callee.oid = found[1]::oid and ${isOwn("pg_proc", "callee.oid")}`;

const codeHas =
  (pattern: RegExp) =>
  (catalog: Catalog, routine: Routine): boolean =>
    pattern.test(reachableCode(catalog, routine));
const WRITES = /\b(insert\s+into|update\b[^;]*\bset|delete\s+from|merge\s+into|execute|set_config)\b/i;
const RAISES = /\b(raise|assert)\b/i;
const READS_CALLER = /\bcurrent_setting"?\s*\(\s*'\w+\./i;

const KINDS: readonly Kind[] = [
  {
    affects: "behaviour",
    query: routinesWhere("proconfig is not null"),
    // The lowering follows a function's own `variable_conflict`, and its settings that say who the caller is.
    applies: (_, { settings }) =>
      Object.entries(settings).some(
        ([name, value]) => !/conflict|role$|^request\./i.test(name) && isUnusualSetting(name, value),
      ),
    message: (name) => `${name}() has a SET clause that changes what its code means.`,
  },
  {
    affects: "behaviour",
    query: routinesWhere("provolatile = 'i'"),
    applies: (catalog, routine) => mayBeFolded(catalog, routine) && codeHas(READS_CALLER)(catalog, routine),
    message: (name) =>
      `${name}() is IMMUTABLE but depends on the caller, so a cached plan can keep one user's result for the next. Make it STABLE.`,
  },
  {
    affects: "everything",
    query: routinesWhere("proleakproof and pronargs > 0"),
    applies: (catalog, routine) => codeHas(WRITES)(catalog, routine) || codeHas(RAISES)(catalog, routine),
    message: (name) =>
      `${name}() is LEAKPROOF, so Postgres may run it on rows that policies hide, and it can pass them on.`,
  },
  {
    affects: "behaviour",
    query: routinesWhere("prosupport <> 0"),
    message: (name) => `${name}() has a support function, which may replace its calls.`,
  },
  {
    affects: "behaviour",
    query: routinesWhere(`prosrc ~* '%\\s*type|\\mrecord\\M' and exists (
      select from pg_attribute join pg_collation c on c.oid = attcollation where not collisdeterministic)`),
    message: (name) => `${name}() has variables that may take a nondeterministic collation from a column.`,
  },
  {
    affects: "route",
    // A function in the same schema is one that callers can call themselves.
    query: `select p.proname, callee.oid, ${xminOf("p")} from pg_proc p, ${calledIn("p.proargdefaults")}
      where p.oid >= ${FIRST_USER_OID} and callee.pronamespace <> p.pronamespace`,
    applies: (_, { schema }) => schema !== "auth" && schema !== "public",
    message: (name) => `A default argument of ${name}() lets callers run a function in another schema.`,
  },
  {
    affects: "route",
    query: `select castsource::regtype || ' to ' || casttarget::regtype, castfunc, ${xminOf("c")}
      from pg_cast c join pg_type t on t.oid = casttarget
      where ${isOwn("pg_cast", "c.oid")} and castfunc <> 0 and (t.typname in ('json', 'jsonb') or t.typtype = 'd')`,
    message: (cast) => `Conversions to and from JSON run the function of the cast from ${cast}, without naming it.`,
  },
  {
    affects: "route",
    query: `select p.proname, step::oid, ${xminOf("a")} from pg_aggregate a join pg_proc p on p.oid = aggfnoid
      join pg_type t on t.oid = p.prorettype, unnest(array[aggtransfn, aggfinalfn, aggcombinefn]) step
      where ${isOwn("pg_proc", "p.oid")} and t.typname ~ '/' and step <> 0`,
    message: (name) => `The API runs the functions of the aggregate ${name}, which handles a media type.`,
  },
  {
    affects: "route",
    query: `select indexrelid::regclass::text, callee.oid, ${xminOf("i")} from pg_index i, ${calledIn("concat(indexprs, indpred)")}
      where indexrelid >= ${FIRST_USER_OID}
      union all select partrelid::regclass::text, callee.oid, ${xminOf("k")} from pg_partitioned_table k, ${calledIn("partexprs")}`,
    applies: (catalog, routine) =>
      codeHas(WRITES)(catalog, routine) || (routine.securityDefiner && codeHas(RAISES)(catalog, routine)),
    message: (name) => `The key of ${name} calls a function that may write, or put other rows in an error.`,
  },
  {
    affects: "route",
    query: `select k.contypid::regtype::text, callee.oid, ${xminOf("k")} from pg_constraint k, ${calledIn("k.conbin")}
      where k.contypid >= ${FIRST_USER_OID} and exists (select from pg_proc p where k.contypid = any (p.proargtypes))`,
    applies: (catalog, routine) =>
      codeHas(WRITES)(catalog, routine) || (routine.securityDefiner && codeHas(RAISES)(catalog, routine)),
    message: (name) =>
      `An argument of the domain ${name} runs a function that may write, or put other rows in an error.`,
  },
  {
    affects: "behaviour",
    query: `select oprname, oprcode::oid, ${xminOf("o")} from pg_operator o
      where ${isOwn("pg_operator", "o.oid")} and (oprnegate <> 0 or oprcom <> 0)`,
    message: (name) => `Postgres may replace the operator ${name} by its negator or commutator, which may disagree.`,
  },
  {
    affects: "everything",
    query: `select opcname, null, ${xminOf("c")} from pg_opclass c join pg_am m on m.oid = opcmethod
      where ${isOwn("pg_opclass", "c.oid")} and opcdefault and amname in ('btree', 'hash')
      union all select opfname, null, member.xid from pg_opfamily f join (
        select amopfamily as family, ${xminOf("o")} as xid from pg_amop o where ${isOwn("pg_operator", "amopopr")}
        union all select amprocfamily, ${xminOf("p")} from pg_amproc p where ${isOwn("pg_proc", "amproc::oid")}
      ) member on family = f.oid where f.oid < ${FIRST_USER_OID}`,
    message: (name) => `The operator class or family ${name} changes which values count as equal.`,
  },
  {
    affects: "everything",
    query: `select typname, null, ${xminOf("t")} from pg_type t
      where ${isOwn("pg_type", "t.oid")} and typtype = 'b' and typarray <> 0
      union all select amname, null, ${xminOf("m")} from pg_am m where ${isOwn("pg_am", "m.oid")}`,
    message: (name) => `${name} is implemented by compiled code that is no part of Postgres or of a known extension.`,
  },
  {
    affects: "everything",
    query: `select evtname, null, ${xminOf("e")} from pg_event_trigger e join pg_proc p on p.oid = evtfoid
      where evtevent <> 'login' and p.prosrc ~* '\\m(insert\\s+into|update\\s+\\S+\\s+set|delete\\s+from)\\M'
        and exists (select from pg_proc f where ${isOwn("pg_proc", "f.oid")} and f.prosrc ~* '\\mcreate\\s+temp')`,
    message: (name) => `The event trigger ${name} writes, and a function that creates a temporary table fires it.`,
  },
  {
    affects: "everything",
    query: routinesWhere(`prosrc ~* 'jwt.?secret' and prosrc !~* '\\m(sign|verify|hmac)\\M'
      and prorettype not in ('void'::regtype, 'bool'::regtype, 'trigger'::regtype)
      and exists (select from pg_roles r where rolname in ('anon', 'authenticated', 'web_anon')
        and has_function_privilege(r.oid, p.oid, 'execute') and pronamespace::regnamespace::text in ('public', 'api'))`),
    applies: codeHas(/current_setting\s*\(\s*'[\w.]*jwt_?secret'/i),
    message: (name) => `${name}() may return the JWT secret, with which a caller can sign any token.`,
  },
  {
    affects: "everything",
    query: routinesWhere(`prosecdef and prosrc ~* 'graphql' and exists (select from pg_roles r
      where rolname in ('anon', 'authenticated') and has_function_privilege(r.oid, p.oid, 'execute'))`),
    applies: codeHas(/\bgraphql(_public)?"?\."?(resolve|graphql)"?\s*\(/i),
    message: (name) => `${name}() runs a GraphQL query with its owner's rights, and so may reach any table.`,
  },
  {
    affects: "everything",
    query: `select evtname, null, ${xminOf("e")} from pg_event_trigger e where evtevent = 'login'`,
    message: (name) => `The login trigger ${name} may change each connection's role and settings.`,
  },
  {
    affects: "everything",
    query: `select conname, null, ${xminOf("off")} from pg_constraint k
      join pg_trigger off on off.tgconstraint = k.oid and off.tgenabled in ('D', 'R')
      where contype = 'f' and exists (select from pg_trigger t join pg_proc p on p.oid = t.tgfoid
        where t.tgconstraint = k.oid and t.tgenabled in ('O', 'A') and p.proname ~ '^RI_FKey_(cascade|set)')`,
    message: (name) => `The foreign key ${name} still cascades, though some of its triggers are disabled. Enable them.`,
  },
  {
    affects: "everything",
    query: `select inhrelid::regclass::text, null, ${xminOf("i")} from pg_inherits i join pg_class c on c.oid = inhrelid
      where inhdetachpending or c.relispartition and (c.relkind = 'f' or exists (
        select from pg_attribute own join pg_attribute parent on parent.attrelid = inhparent and parent.attname = own.attname
        join pg_attrdef ours on (ours.adrelid, ours.adnum) = (own.attrelid, own.attnum)
        join pg_attrdef theirs on (theirs.adrelid, theirs.adnum) = (parent.attrelid, parent.attnum)
        where own.attrelid = inhrelid and own.attgenerated <> ''
          and pg_get_expr(ours.adbin, ours.adrelid) <> pg_get_expr(theirs.adbin, theirs.adrelid)))`,
    message: (name) => `The partition ${name} need not follow its parent's constraints and generated columns.`,
  },
];

const QUERY = KINDS.map(
  ({ query }, kind) =>
    `select ${kind} as kind, name::text, routine::oid::int8, min(xid) as "definedBy"
    from (${query}) found (name, routine, xid) group by 2, 3`,
).join(" union all ");

/** Selects, as `message`, the facts that bear on every proof and are about no routine. A live catalog reports them. */
export const GLOBAL_FACTS_QUERY = KINDS.filter(({ affects, applies }) => affects === "everything" && !applies)
  .map(
    ({ query, message }) =>
      `select distinct format(${quoteLiteral(message("%s"))}, name) as message from (${query}) found (name, routine, xid)`,
  )
  .join("\n    union all ");

export async function readOpaqueFacts(db: Reader, catalog: Catalog): Promise<OpaqueFact[]> {
  const rows = await selectRows<Pick<OpaqueFact, "routine" | "definedBy"> & { kind: number; name: string }>(db, QUERY);
  const facts = KINDS.flatMap(({ affects, message, applies }, index) =>
    rows.flatMap(({ kind, name, routine: oid, definedBy }) => {
      const routine = catalog.routines.get(oid ?? 0);
      const isRelevant =
        kind === index && (!routine || (routine.origin === "app" && (applies?.(catalog, routine) ?? true)));
      return isRelevant ? [{ message: message(name), affects, routine: oid, definedBy }] : [];
    }),
  );
  return [...settingFacts(catalog), ...facts];
}

function settingFacts(catalog: Catalog): OpaqueFact[] {
  // The settings of a role that policies don't bind, such as a migration's, are not a caller's.
  const mayCall = (role: string): boolean =>
    role === "authenticator" ||
    [...catalog.relations.values()].some(
      (table) =>
        rlsApplies(catalog, role, table) && COMMANDS.some((command) => hasPrivilege(catalog, role, table, command)),
    );
  // On Supabase, visitors are `anon`. Elsewhere they are whichever caller's role the setting names.
  const isOtherVisitor = (name: string, value: string): boolean =>
    name === "pgrst.db_anon_role" && value !== "anon" && catalog.roles.get("anon")?.origin === "platform";
  return catalog.settings
    .filter(
      ({ role, name, value }) =>
        (isUnusualSetting(name, value) || isOtherVisitor(name, value)) && (role === null || mayCall(role)),
    )
    .map(({ name, value, definedBy }) => ({
      message: `Callers' connections start with ${name} = ${value}, and proofs hold only for the default.`,
      affects: "everything",
      routine: null,
      definedBy,
    }));
}

/** The planner evaluates an immutable call once, if its arguments are constants. */
function mayBeFolded(catalog: Catalog, { name, parameters, defaultCount }: Routine): boolean {
  if (parameters.filter(({ mode }) => mode !== "out" && mode !== "table").length === defaultCount) return true;
  return appSqlOf(catalog)
    .join("\n")
    .split(name)
    .slice(1)
    .some((rest) => /^"?\s*\(\s*('|\d|(array|true|false|null)\b)/i.test(rest));
}
