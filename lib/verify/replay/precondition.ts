import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Justification } from "../encode/justification";
import { columnOf } from "../encode/rows";
import { NULL_ARGUMENT } from "../encode/uninterpreted";

const MAX_CONDITIONS = 6;

/** A term as SQL, with the columns of `own` unqualified. Null for one that has no name a reader would know. */
export function termSql(justification: Justification, term: Term, own: Term | null): string | null {
  const { context, model } = justification;
  if (term.kind === "constant")
    return term.text === NULL_ARGUMENT ? "null" : term.sort.name === "number" ? term.text : quoteLiteral(term.text);
  if (term.kind === "ite")
    return termSql(justification, must(term.args[justification.holds(must(term.args[0])) ? 1 : 2]), own);
  const meaning = context.meaningOf(term);
  switch (meaning?.kind) {
    case "column": {
      const name = quoteIdent(columnOf(meaning.relation, meaning.index).name);
      const isOwn = own !== null && model.representative(must(term.args[0])) === model.representative(own);
      return `${isOwn ? name : `${quoteIdent(meaning.relation.name)}.${name}`}${meaning.isNull ? " is null" : ""}`;
    }
    case "input":
      return meaning.column ? `new.${quoteIdent(meaning.name)}` : quoteIdent(meaning.name);
    case "session":
      return meaning.isNull ? `${meaning.sql} is null` : meaning.sql;
    case "computed": {
      const args = term.args.map((arg) => termSql(justification, arg, own));
      if (args.includes(null) || (term.kind === "apply" && /^(parses as|fits) /.test(term.symbol.name))) return null;
      return meaning
        .render(args as string[])
        .replace(/^\((\(.*) -> ('[^']*')\) #>> '\{\}'\)$/, "$1 ->> $2)")
        .replace(/^\((\w+)\)::/, "$1::")
        .replaceAll("pg_catalog.", "");
    }
    default:
      return null;
  }
}

/** An equality with an element of an array, as `x = any (array)`. */
function membershipSql(
  justification: Justification,
  element: Term,
  sides: readonly Term[],
  own: Term | null,
): string | null {
  const { context } = justification;
  const partOf = (term: Term): string | null => {
    const meaning = context.meaningOf(term);
    return meaning?.kind === "element" && term.args[0] === element.args[0] ? meaning.part : null;
  };
  const link = [...justification.terms].find(
    (term) => term.kind === "eq" && term.args.some((arg) => partOf(arg) === "container"),
  );
  const [member, container] = [sides.find((side) => side !== element), link?.args.find((arg) => partOf(arg) === null)];
  const [a, b] = [member, container].map((term) => term && termSql(justification, term, own));
  return partOf(element) === "value" && a && b ? `${a} = any (${b})` : null;
}

function literalSql(justification: Justification, atom: Term, own: Term | null): string | null {
  const holds = justification.holds(atom);
  if (atom.kind === "eq" || atom.kind === "lt") {
    const sides = [...atom.args];
    const isColumn = (side: Term | undefined): boolean =>
      side !== undefined && justification.context.meaningOf(side)?.kind === "column";
    if (atom.kind === "eq" && (sides[0]?.kind === "constant" || (isColumn(sides[1]) && !isColumn(sides[0]))))
      sides.reverse();
    const element = sides.find((side) => justification.context.meaningOf(side)?.kind === "element");
    if (element) return holds && atom.kind === "eq" ? membershipSql(justification, element, sides, own) : null;
    const [a, b] = sides.map((side) => termSql(justification, side, own));
    const isJsonNull = sides.some(
      (side) => side.kind === "constant" && side.sort.name === "json" && side.text === "null",
    );
    if (!a || !b || a === b || (isJsonNull && !holds)) return null;
    return `${a} ${atom.kind === "eq" ? (holds ? "=" : "<>") : holds ? "<" : ">="} ${b}`;
  }
  const sql = termSql(justification, atom, own);
  if (!sql) return null;
  if (/ is (not )?null$/.test(sql))
    return holds
      ? sql
      : sql.replace(/ is (not )?null$/, (_, not: string | undefined) => (not ? " is null" : " is not null"));
  return `${sql} is ${holds}`;
}

/**
 * An attack's precondition as SQL: the literals that justify `admits`, and those that falsify the rule's branches in
 * `denials` for the same rows. Null if there are none.
 */
export function preconditionOf(
  whole: Justification,
  admits: Term,
  denials: readonly Term[],
  own: Term | null,
): string | null {
  const needed = whole.of(admits);
  const justification = whole.of(admits, ...denials);
  const { context } = justification;
  const conditions = new Set<string>();
  for (const term of new Set([...needed.terms, ...justification.terms])) {
    const table = context.quantifiers.get(term)?.table;
    const isMissing = table?.relation && needed.terms.has(term) && !needed.holds(term) && !needed.rows.has(table);
    const isAtom = term.sort === BOOL && (term.kind === "eq" || term.kind === "lt" || term.kind === "apply");
    const text = isMissing
      ? `${quoteIdent(table.relation?.name ?? "")} has no matching row`
      : isAtom
        ? literalSql(justification, term, own)
        : null;
    if (text) conditions.add(text);
  }
  // A comparison already says that its sides aren't NULL.
  const isImplied = (text: string): boolean => {
    const subject = /^(.*) is not null$/.exec(text)?.[1]?.replace(/^\((.*) -> ('[^']*')\)$/, "$1");
    return subject !== undefined && [...conditions].some((other) => other !== text && other.includes(subject));
  };
  const kept = [...conditions].filter((text) => !isImplied(text));
  if (kept.length === 0) return null;
  return kept.slice(0, MAX_CONDITIONS).join(" and ") + (kept.length > MAX_CONDITIONS ? " and more" : "");
}
