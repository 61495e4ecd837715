import { getOrCreate } from "../core/collections";
import { must, unreachable } from "../core/unreachable";
import { BOOL } from "./factory";
import { adjacentRanks } from "./order";
import type { FunctionSymbol, Sort, Term } from "./types";

/** A subterm is written in place if it is used once and is no longer than this. */
const MAX_INLINE_LENGTH = 200;

/** Joins blocks made by `toSmtLib` into a script that answers each in turn. */
export function smtLibScript(blocks: readonly string[]): string {
  return ["(set-info :smt-lib-version 2.6)\n(set-logic QF_UFLRA)\n", ...blocks].join("\n");
}

/** A block with one `check-sat`, satisfiable exactly when the assertions are. It leaves no declaration behind. */
export function toSmtLib(assertions: readonly Term[], comment?: string): string {
  const useCounts = countUses(assertions);
  // Arguments are older than the terms made of them.
  const terms = [...useCounts.keys()].sort((a, b) => a.id - b.id);
  const block = new Block();
  for (const term of terms) block.add(term, must(useCounts.get(term)) > 1);
  block.separateConstants(terms);
  block.constrainOrders(terms);
  for (const assertion of assertions) block.assert(block.textOf(assertion));
  const heading = comment === undefined ? "" : smtLibComment(comment);
  return heading + ["(push 1)", ...block.lines, "(check-sat)", "(pop 1)", ""].join("\n");
}

/** Comment lines to put before a block. The text can't end them. */
export function smtLibComment(text: string): string {
  return text
    .split(/\r\n|\r|\n/)
    .map((line) => `; ${escapeText(line)}\n`)
    .join("");
}

class Block {
  readonly lines: string[] = [];
  private readonly texts = new Map<Term, string>();
  private readonly sorts = new Map<Sort, string>([[BOOL, "Bool"]]);
  private readonly symbols = new Map<FunctionSymbol, string>();
  private readonly rankFunctions = new Map<Sort, string>();
  private declared = 0;

  add(term: Term, isShared: boolean): void {
    let text = this.spell(term);
    if (term.args.length > 0 && (isShared || text.length > MAX_INLINE_LENGTH)) {
      const sort = this.sortName(term.sort);
      this.lines.push(`(define-fun t${term.id} () ${sort} ${text})`);
      text = `t${term.id}`;
    }
    this.texts.set(term, text);
  }

  textOf(term: Term): string {
    return must(this.texts.get(term));
  }

  assert(text: string): void {
    this.lines.push(`(assert ${text})`);
  }

  separateConstants(terms: readonly Term[]): void {
    for (const constants of bySort(terms.filter((term) => term.kind === "constant")).values()) {
      if (constants.length > 1) this.assert(`(distinct ${constants.map((term) => this.textOf(term)).join(" ")})`);
    }
  }

  /** An order is a function into the reals. An inverse makes it injective on every term whose place matters. */
  constrainOrders(terms: readonly Term[]): void {
    const ordered = new Set(terms.flatMap((term) => (term.kind === "lt" ? term.args : isRanked(term) ? [term] : [])));
    for (const [sort, members] of bySort([...ordered])) {
      if (!this.rankFunctions.has(sort)) continue;
      const inverse = this.declare(`unrank ${sort.name}`, ["Real"], this.sortName(sort));
      for (const term of members) this.assert(`(= (${inverse} ${this.rankOf(term)}) ${this.textOf(term)})`);
      const ranked = members.filter(isRanked).map((item) => ({ item, rank: item.rank }));
      for (const [low, high] of adjacentRanks(ranked)) this.assert(`(< ${this.rankOf(low)} ${this.rankOf(high)})`);
    }
  }

  private spell(term: Term): string {
    switch (term.kind) {
      case "true":
      case "false":
        return term.kind;
      case "not":
      case "and":
      case "or":
      case "ite":
        return this.call(term.kind, term.args);
      case "eq":
        return this.call("=", term.args);
      case "lt":
        return `(< ${term.args.map((arg) => this.rankOf(arg)).join(" ")})`;
      case "apply":
        return this.call(this.symbolName(term.symbol), term.args);
      case "constant":
        return this.declare(`'${term.text}'`, [], this.sortName(term.sort));
      default:
        return unreachable(term);
    }
  }

  private call(head: string, args: readonly Term[]): string {
    return args.length === 0 ? head : `(${head} ${args.map((arg) => this.textOf(arg)).join(" ")})`;
  }

  private rankOf(term: Term): string {
    const { sort } = term;
    const rank = getOrCreate(this.rankFunctions, sort, () =>
      this.declare(`rank ${sort.name}`, [this.sortName(sort)], "Real"),
    );
    return this.call(rank, [term]);
  }

  private symbolName(symbol: FunctionSymbol): string {
    return getOrCreate(this.symbols, symbol, () => {
      const parameters = symbol.parameters.map((sort) => this.sortName(sort));
      return this.declare(symbol.name, parameters, this.sortName(symbol.result));
    });
  }

  private sortName(sort: Sort): string {
    return getOrCreate(this.sorts, sort, () => {
      const name = this.newName(sort.name);
      this.lines.push(`(declare-sort ${name} 0)`);
      return name;
    });
  }

  private declare(text: string, parameters: readonly string[], result: string): string {
    const name = this.newName(text);
    this.lines.push(`(declare-fun ${name} (${parameters.join(" ")}) ${result})`);
    return name;
  }

  /** The number keeps overloads apart, and keeps clear of the names that SMT-LIB reserves. */
  private newName(text: string): string {
    return `|${this.declared++}:${escapeText(text)}|`;
  }
}

function countUses(roots: readonly Term[]): Map<Term, number> {
  const counts = new Map<Term, number>();
  const stack = [...roots];
  for (let term = stack.pop(); term !== undefined; term = stack.pop()) {
    const count = counts.get(term) ?? 0;
    counts.set(term, count + 1);
    if (count === 0) for (const arg of term.args) stack.push(arg);
  }
  return counts;
}

function bySort(terms: readonly Term[]): Map<Sort, Term[]> {
  const groups = new Map<Sort, Term[]>();
  for (const term of terms) getOrCreate(groups, term.sort, () => []).push(term);
  return groups;
}

function isRanked(term: Term): term is Term & { readonly rank: number } {
  return term.kind === "constant" && term.rank !== null;
}

/** Leaves printable ASCII, except for what would end a quoted symbol and the escape character itself. */
function escapeText(text: string): string {
  return text.replace(/[^ -~]|[|\\%]/g, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
