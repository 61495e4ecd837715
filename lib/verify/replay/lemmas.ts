import { must } from "../../core/unreachable";
import type { Database } from "../../schema/connection";
import { BOOL, FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Search } from "../encode/search";
import { constantTerm } from "../encode/types";
import type { Application } from "./classes";
import type { Concretizer } from "./concretizer";

/**
 * Evaluates in Postgres each call whose arguments are constants in the model, and gives the results to the search. The
 * result of an immutable call is a lemma that proofs may use. Any other result only steers the attack. Returns whether
 * a result contradicts the model.
 */
export async function learnFromPostgres(
  search: Search,
  values: Concretizer,
  db: Database,
  asked: Set<Term>,
): Promise<boolean> {
  const { context } = search;
  const { terms } = context;
  const { model } = values.justification;
  let isRefuted = false;
  const tell = (lemma: Term, isSure: boolean): void => {
    isRefuted ||= !model.holds(lemma);
    if (isSure) search.learn(lemma);
    else search.steer(lemma);
  };
  for (const use of values.classes.uses) {
    const { term, meaning, args } = use;
    if (term.kind !== "apply") continue;
    const printed = term.sort === BOOL ? null : values.classes.of(term);
    if (meaning.preimage && printed?.kind === "constant" && args[0]?.kind !== "constant") {
      const argument = meaning.preimage(printed.text);
      tell(terms.implies(terms.eq(term, printed), argument ? terms.eq(must(term.args[0]), argument) : FALSE), true);
    }
    if (args.length === 0 || args.some((arg) => arg.kind !== "constant")) continue;
    const call = terms.apply(term.symbol.name, args, term.sort);
    if (asked.has(call)) continue;
    asked.add(call);
    const lemma = await answerFor(use, call, values, db);
    if (lemma) tell(lemma, meaning.immutable);
  }
  return isRefuted;
}

async function answerFor(use: Application, call: Term, values: Concretizer, db: Database): Promise<Term | null> {
  const { context } = values;
  const outcome = await db.trial(`select ${values.render(use)} as value`);
  const text = outcome.ok ? outcome.rows[0]?.value : null;
  // A call that fails or returns NULL yields no lemma.
  if (text === null || text === undefined) return null;
  // Case and character classes beyond ASCII depend on the server's locale.
  if (
    use.args.some((arg) => arg.kind === "constant" && /[^\p{ASCII}]/u.test(arg.text)) &&
    /lower|upper|like|regex|initcap/.test(call.kind === "apply" ? call.symbol.name : "")
  )
    return null;
  return context.terms.eq(call, constantTerm(context, use.meaning.type, text));
}
