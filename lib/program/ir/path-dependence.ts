import { getOrCreate } from "../../core/collections";
import { isWord, tokenize } from "../../core/sql/tokens";
import { must } from "../../core/unreachable";
import { appRoutines } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Routine } from "../../schema/catalog/types";
import type { EffectAnalysis } from "./effect-analysis";
import { directEffectsOf } from "./effect-summary";
import {
  DEFAULT_SEARCH_PATH,
  favoursOperator,
  hiddenOverloads,
  schemasOn,
  searchPathOf,
  shadowedNames,
} from "./search-path";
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
  const bodies = bodiesByRoutine(catalog, program);
  const misread = new Set<Oid>();
  const hidden = new Map<Oid, ReadonlySet<Oid>>();
  const byPath = new Map<string, { names: ReadonlySet<string>; overloads: ReadonlySet<Oid>; hasOperator: boolean }>();
  const usesName = ({ oid, source }: Routine, names: ReadonlySet<string>): boolean => {
    const tokens = names.size > 0 && source?.tree === null ? tokenize(source.text) : [];
    if (tokens.some(({ kind, value }, at) => kind !== "string" && names.has(value) && tokens[at - 1]?.value !== "."))
      return true;
    // Dynamic SQL has its names in strings, perhaps in pieces, so what it was found to reach stands for them.
    const dynamic = tokens.some((token) => isWord(token, "execute")) ? (bodies.get(oid) ?? []) : [];
    return dynamic
      .map((statements) => directEffectsOf(catalog, statements))
      .flatMap(({ reads, writes, calls }) => [...reads, ...writes.keys(), ...calls])
      .some((used) => names.has((catalog.relations.get(used) ?? catalog.routines.get(used))?.name ?? ""));
  };
  const inspect = (caller: Routine, statements: readonly Statement[]): void => {
    const path = searchPathOf(caller);
    if (path === DEFAULT_SEARCH_PATH) return;
    const { names, overloads, hasOperator } = byPath.get(path) ?? {
      names: shadowedNames(catalog, path),
      overloads: hiddenOverloads(catalog, schemasOn(path)),
      hasOperator: favoursOperator(catalog, path),
    };
    byPath.set(path, { names, overloads, hasOperator });
    if (names.size + overloads.size === 0 && !hasOperator) return;
    if (effects.of(statements).switchesPath && usesName(caller, names)) misread.add(caller.oid);
    for (const oid of routinesRunBy(statements)) {
      const routine = must(catalog.routines.get(oid));
      if (routine.source?.tree !== null || routine.settings.search_path !== undefined) continue;
      if (overloads.size > 0) hidden.set(oid, new Set([...(hidden.get(oid) ?? []), ...overloads]));
      if ((hasOperator && routine.origin === "app") || usesName(routine, names)) misread.add(oid);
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
  for (const [oid, all] of bodies) for (const statements of all) inspect(must(catalog.routines.get(oid)), statements);
  // A switch of the path outlasts the function that makes it, so any code may run after one.
  const offAnyPath = hiddenOverloads(catalog, []);
  if (offAnyPath.size > 0 && anySwitchesPath(catalog, program))
    for (const { oid, source } of appRoutines(catalog)) if (source?.tree === null) hidden.set(oid, offAnyPath);
  return { misresolved: misread, hidden };
}

/** The statements of each routine. A trigger function has a body for each table that it is on. */
function bodiesByRoutine(catalog: Catalog, program: Program): Map<Oid, (readonly Statement[])[]> {
  const bodies = new Map([...program.bodies].map(([oid, { statements }]) => [oid, [statements]]));
  for (const [oid, code] of program.relations)
    must(catalog.relations.get(oid)).triggers.forEach(({ routine }, index) => {
      getOrCreate(bodies, routine, () => []).push(must(code.triggers[index]).body.statements);
    });
  return bodies;
}

function anySwitchesPath(catalog: Catalog, { bodies, relations, domainChecks }: Program): boolean {
  const attached = [...relations.values()].flatMap(({ view, policies, triggers, defaults, checks }) => [
    view,
    ...policies.flatMap(({ using, withCheck }) => [using, withCheck]),
    ...triggers.flatMap(({ when, body }) => [when, body.statements]),
    ...defaults,
    ...checks,
  ]);
  return [
    ...[...bodies.values()].map(({ statements }) => statements),
    ...[...domainChecks.values()].flat(),
    ...attached,
  ].some((code) => code && directEffectsOf(catalog, code).switchesPath);
}
