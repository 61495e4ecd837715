import type { Routine } from "../../schema/catalog/types";
import type { LoweringContext } from "./context";
import { treeEffects } from "./effect-summary";

/**
 * Whether a function is a root of the call graph: a caller may execute it, or the intent or one of the stored `trees`
 * calls it. The intent isn't parsed yet, so it is searched as text.
 */
export function callGraphRoots(
  context: LoweringContext,
  trees: readonly string[],
  intent: string,
): (routine: Routine) => boolean {
  const { catalog } = context;
  const attached = [
    ...trees,
    ...context.ruleConditions.values(),
    ...[...catalog.relations.values()].flatMap(({ rules }) => rules.map(({ action }) => action)),
    ...[...catalog.routines.values()].flatMap(({ origin, defaults }) => (origin !== "system" && defaults) || []),
  ];
  const { calls } = treeEffects(catalog, attached.map(context.read));
  const words = intent.toLowerCase().replaceAll('""', '"');
  const isNamed = (name: string): boolean => words.includes(name.toLowerCase());
  const mayBeCaller = (name: string): boolean => {
    const role = catalog.roles.get(name);
    return !role || role.origin === "app" || !(role.superuser || role.bypassRls) || isNamed(name);
  };
  // The intent's keywords, such as `owner`, expand to calls of the platform's auth functions.
  return ({ oid, name, schema, origin, execute }) =>
    calls.has(oid) || isNamed(name) || (origin === "app" ? execute.some(mayBeCaller) : schema === "auth");
}
