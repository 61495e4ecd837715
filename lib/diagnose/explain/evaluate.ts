/**
 * Has Postgres evaluate each part of each clause on given rows, as the caller. A part becomes a temporary function whose
 * names are bound when it is made, as a policy's are, so it needs the privileges that the policy needs and no others.
 */

import { dollarQuote, qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { SQLSTATE } from "../../core/sql/sqlstate";
import { nameOf } from "../../schema/catalog/display-names";
import type { Relation } from "../../schema/catalog/types";
import type { RelationAccess } from "./accesses";
import { guardedTablesBehind } from "./behind";
import { allPartsOf, type ClausePart, splitClause } from "./clauses";
import { type ExplainContext, switchRls, tell, tryAsSuperuser } from "./context";
import { CLAUSE_PATH } from "./policy-text";
import type { ClauseResult, Fault, TruthValue } from "./types";

type Reply = { readonly value: string | null } | Fault;
/** By probe, then by row. */
type Round = readonly (readonly Reply[])[];

/** How many tables have RLS switched off one at a time, to find whose policies hide rows from a subquery. */
const MAX_SUSPECTS = 4;
const NO_REPLY: Fault = { code: SQLSTATE.INTERNAL_ERROR, message: "It could not be evaluated on its own" };

export type Evaluated = (text: string, row: string) => ClauseResult;

export async function evaluateClauses(
  context: ExplainContext,
  { relation, actor }: RelationAccess,
  caller: string,
  texts: readonly string[],
  rows: readonly string[],
): Promise<Evaluated> {
  const clauses = new Map(texts.map((text) => [text, splitClause(text, relation)]));
  const conditionOf = (text: string, { start, end }: ClausePart): string => `(${text.slice(start, end)})::boolean`;
  const parts = [...clauses].flatMap(([text, clause]) => allPartsOf(clause).map((part) => ({ text, part })));
  const probes = [
    ...new Set(parts.flatMap(({ text, part }) => [conditionOf(text, part), ...part.operands.map(({ sql }) => sql)])),
  ];
  const behind = new Map(
    parts
      .filter(({ part }) => part.kind === "test")
      .map(({ text, part }) => conditionOf(text, part))
      .map((sql) => [sql, guardedTablesBehind(context.catalog, sql, actor).map(({ table }) => table)] as const)
      .filter(([, tables]) => tables.length > 0),
  );
  const suspects = [...new Set([...behind.values()].flat())];
  const opened = [
    ...suspects.slice(0, MAX_SUSPECTS).map((table) => [table]),
    ...(suspects.length > 1 ? [suspects] : []),
  ];
  const readers = [...behind.keys()];

  const ask = (asked: readonly string[]): string => `set local role ${quoteIdent(caller)};
    select pg_temp.hedgerow_ask('{${asked.map((sql) => probes.indexOf(sql))}}', array[${rows.map(quoteLiteral)}]);
    set local role none;`;
  const script = [
    defineProbes(relation, probes, actor === caller ? null : actor),
    ask(probes),
    ...opened.map((tables) => `${switchRls(tables, false)} ${ask(readers)} ${switchRls(tables, true)}`),
  ];
  const answer = rows.length > 0 && probes.length > 0 ? await tryAsSuperuser<Round>(context, script.join("\n")) : null;
  const [replies = [], ...rounds] = answer?.told ?? [];

  function resultOf(text: string, part: ClausePart, row: number): ClauseResult {
    const replyTo = (sql: string): Reply => replies[probes.indexOf(sql)]?.[row] ?? NO_REPLY;
    const condition = conditionOf(text, part);
    const reply = replyTo(condition);
    const truth = truthOf(reply);
    const [unseen = null] = rounds.flatMap((round, index) => {
      const otherwise = truthOf(round[readers.indexOf(condition)]?.[row] ?? NO_REPLY);
      if (truth === "ERROR" || otherwise === "ERROR" || otherwise === truth) return [];
      const direct = opened[index]?.filter((table) => behind.get(condition)?.includes(table)) ?? [];
      return direct.length > 0 ? [{ tables: direct.map(nameOf), truth: otherwise }] : [];
    });
    return {
      kind: part.kind,
      start: part.start,
      end: part.end,
      truth,
      fault: "code" in reply ? reply : null,
      values: part.operands.flatMap(({ label, sql }) => {
        const operand = replyTo(sql);
        return "value" in operand ? [{ label, value: operand.value }] : [];
      }),
      unseen,
      parts: part.parts.map((inner) => resultOf(text, inner, row)),
    };
  }
  return (text, row) => resultOf(text, clauses.get(text) ?? splitClause(text, relation), rows.indexOf(row));
}

function truthOf(reply: Reply): TruthValue {
  if ("code" in reply) return "ERROR";
  return reply.value === null ? "NULL" : reply.value === "true" ? "TRUE" : "FALSE";
}

/** Under a view with its owner's rights, a policy's subqueries are the owner's and its functions the caller's. */
function defineProbes(relation: Relation, probes: readonly string[], viewOwner: string | null): string {
  const query = (sql: string, row: string): string =>
    `select (${sql})::text from unnest(array[${row}::${qualifiedName(relation)}]) as ${quoteIdent(relation.name)}`;
  const definitions = probes.map((sql, index) => {
    const name = `pg_temp.hedgerow_probe_${index}`;
    const [create, grant] = [
      `create function ${name}(text) returns text`,
      `grant execute on function ${name} to public`,
    ];
    if (viewOwner === null) return `${create} return (${query(sql, "$1")}); ${grant}`;
    return `create view ${name} (value) as ${query(sql, "current_setting('hedgerow.row')")};
      alter view ${name} owner to ${quoteIdent(viewOwner)}; grant select on ${name} to public;
      ${create} begin atomic select set_config('hedgerow.row', $1, true); select value from ${name}; end; ${grant}`;
  });
  const define = `declare path text := current_setting('search_path'); definition text;
    begin
      perform set_config('search_path', '${CLAUSE_PATH}', true);
      foreach definition in array array[${definitions.map(quoteLiteral)}] loop
        begin execute definition; exception when others then null; end;
      end loop;
      perform set_config('search_path', path, true);
    end`;
  return `do ${dollarQuote(define)};
    create function pg_temp.hedgerow_ask(probes int[], records text[]) returns void language plpgsql as $$
    declare probe int; literal text; answer text; replies jsonb; round jsonb := '[]';
    begin
      foreach probe in array probes loop
        replies := '[]';
        foreach literal in array records loop
          begin
            execute format('select pg_temp.hedgerow_probe_%s($1)', probe) into answer using literal;
            replies := replies || jsonb_build_object('value', left(answer, 2000));
          exception when others or assert_failure then
            replies := replies || jsonb_build_object('code', sqlstate, 'message', sqlerrm);
          end;
        end loop;
        round := round || jsonb_build_array(replies);
      end loop;
      ${tell("round")}
    end $$;
    grant execute on function pg_temp.hedgerow_ask to public;`;
}
