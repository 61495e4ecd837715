import { must } from "../../core/unreachable";
import type { RoleDefinition } from "./roles";
import { type CallSite, type Fragment, type FromEntry, type NameSite, visibleAt } from "./sites";
import { freshName, type Sql } from "./sql";

/** One expansion of a rule or of a role's body, with its arguments and table aliases. */
export interface Frame {
  readonly fragment: Fragment;
  readonly args: ReadonlyMap<string, Sql>;
  /** The outer aliases, which the body's own tables must not shadow. */
  readonly taken: ReadonlySet<string>;
  readonly aliases: ReadonlyMap<FromEntry, string>;
  readonly stack: readonly RoleDefinition[];
  /** Whether the body is inlined into another rule's subquery, where an unqualified name could be captured. */
  readonly moved: boolean;
}

/** Renames the tables whose aliases are taken. `hidden` is a clashing alias that can't be renamed, as a subquery's. */
export function openFrame(use: Omit<Frame, "aliases">): { frame: Frame; hidden: string | null } {
  const { fragment, taken } = use;
  const avoid = new Set([...taken, ...fragment.bindings.map(({ name }) => name)]);
  const tables = new Set([...fragment.sites.values()].map((site) => site.kind === "table" && site.binding));
  const aliases = new Map<FromEntry, string>();
  let hidden: string | null = null;
  for (const binding of fragment.bindings) {
    const alias = taken.has(binding.name) && binding.name !== "" ? freshName(binding.name, avoid) : binding.name;
    if (alias !== binding.name && !tables.has(binding)) hidden = binding.name;
    aliases.set(binding, alias);
    avoid.add(alias);
  }
  return { frame: { ...use, aliases }, hidden };
}

/** The aliases in scope at a site, which SQL inlined there must not reuse. */
export function takenAt(site: NameSite | CallSite, frame: Frame): Set<string> {
  return new Set([...frame.taken, ...visibleAt(site).map((binding) => must(frame.aliases.get(binding)))]);
}
