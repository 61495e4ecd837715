import { tokenize } from "../../core/sql/tokens";
import { must } from "../../core/unreachable";
import type { Catalog, Oid, Routine } from "../../schema/catalog/types";
import type { EffectAnalysis } from "./effect-analysis";
import { DEFAULT_SEARCH_PATH, hiddenOverloads, schemasOn, searchPathOf, shadowedNames } from "./search-path";
import type { Program, Statement } from "./types";

export interface PathDependence {
  readonly misresolved: ReadonlySet<Oid>;
  /** The overloads that a caller's search path hides from each function. Such a body can still be lowered. */
  readonly hidden: ReadonlyMap<Oid, ReadonlySet<Oid>>;
}

/**
 * A function with no search path of its own inherits its caller's, but is compiled under the default one. Finds the
 * functions for which that is wrong: those that use a name which resolves differently under a possible caller's path.
 * So does one with a path of its own, if the code that it runs may switch to another.
 */
export function pathDependentRoutines(catalog: Catalog, program: Program, effects: EffectAnalysis): PathDependence {
  const routines = [...catalog.routines.values()].filter(({ origin }) => origin === "app");
  const switching = new Set(routines.filter(namesSearchPath).map(({ oid }) => oid));
  const misread = new Set<Oid>();
  const hidden = new Map<Oid, ReadonlySet<Oid>>();
  const byPath = new Map<string, { names: ReadonlySet<string>; overloads: ReadonlySet<Oid> }>();
  const inspect = (caller: Routine, start: () => Iterable<Oid>): void => {
    const path = searchPathOf(caller);
    if (path === DEFAULT_SEARCH_PATH) return;
    const { names, overloads } = byPath.get(path) ?? {
      names: shadowedNames(catalog, path),
      overloads: hiddenOverloads(catalog, schemasOn(path)),
    };
    byPath.set(path, { names, overloads });
    if (names.size + overloads.size === 0) return;
    const called = [...start()];
    if (usesName(caller, names) && [caller.oid, ...called].some((oid) => switching.has(oid))) misread.add(caller.oid);
    for (const oid of called) {
      const routine = must(catalog.routines.get(oid));
      if (routine.source?.tree !== null || routine.settings.search_path !== undefined) continue;
      if (overloads.size > 0) hidden.set(oid, new Set([...(hidden.get(oid) ?? []), ...overloads]));
      if (usesName(routine, names)) misread.add(oid);
    }
  };
  const routinesRunBy = (statements: readonly Statement[]): Oid[] => {
    const { reads, writes, calls } = effects.of(statements);
    const triggers = [...writes.keys()].flatMap((oid) => must(catalog.relations.get(oid)).triggers);
    const policies = [...reads, ...writes.keys()].flatMap((oid) => must(program.relations.get(oid)).policies);
    const clauses = policies.flatMap(({ using, withCheck }) => [using, withCheck]).filter((clause) => clause !== null);
    return [
      ...calls,
      ...triggers.map(({ routine }) => routine),
      ...clauses.flatMap((clause) => [...effects.of(clause).calls]),
    ];
  };
  for (const [oid, body] of program.bodies)
    inspect(must(catalog.routines.get(oid)), () => routinesRunBy(body.statements));
  for (const [oid, code] of program.relations) {
    must(catalog.relations.get(oid)).triggers.forEach(({ routine }, index) => {
      inspect(must(catalog.routines.get(routine)), () => routinesRunBy(must(code.triggers[index]).body.statements));
    });
  }
  // A switch of the path outlasts the function that makes it, so any code may run after one.
  const offAnyPath = hiddenOverloads(catalog, []);
  if (offAnyPath.size > 0 && switching.size > 0)
    for (const { oid, source } of routines) if (source?.tree === null) hidden.set(oid, offAnyPath);
  return { misresolved: misread, hidden };
}

function usesName({ source }: Routine, names: ReadonlySet<string>): boolean {
  const tokens = names.size > 0 && source?.tree === null ? tokenize(source.text) : [];
  return tokens.some(({ kind, value }, at) => kind !== "string" && names.has(value) && tokens[at - 1]?.value !== ".");
}

function namesSearchPath({ source }: Routine): boolean {
  const names = (text: string): boolean => /search_path/i.test(text);
  // The tokens leave out comments.
  return source !== null && names(source.text) && tokenize(source.text).some(({ value }) => names(value));
}
