import { must } from "../../core/unreachable";
import type { Role } from "./roles";
import { type Binding, type CallSite, type Fragment, type NameSite, visibleAt } from "./sites";
import { freshName, type Sql } from "./sql";

/** One use of a rule's or a role's text. */
export interface Frame {
  readonly fragment: Fragment;
  readonly args: ReadonlyMap<string, Sql>;
  /** The names that must keep their meaning inside it. */
  readonly taken: ReadonlySet<string>;
  readonly aliases: ReadonlyMap<Binding, string>;
  readonly stack: readonly Role[];
  /** Whether its SQL ends up inside a subquery that its author never saw, where a bare name could be captured. */
  readonly moved: boolean;
}

/** Renames the tables whose aliases are taken. `hidden` is a taken name that some other kind of FROM entry has. */
export function openFrame(use: Omit<Frame, "aliases">): { frame: Frame; hidden: string | null } {
  const { fragment, taken } = use;
  const avoid = new Set([...taken, ...fragment.bindings.map(({ name }) => name)]);
  const tables = new Set([...fragment.sites.values()].map((site) => site.kind === "table" && site.binding));
  const aliases = new Map<Binding, string>();
  let hidden: string | null = null;
  for (const binding of fragment.bindings) {
    const alias = taken.has(binding.name) && binding.name !== "" ? freshName(binding.name, avoid) : binding.name;
    if (alias !== binding.name && !tables.has(binding)) hidden = binding.name;
    aliases.set(binding, alias);
    avoid.add(alias);
  }
  return { frame: { ...use, aliases }, hidden };
}

/** The names that SQL put in at this site must leave alone. */
export function takenAt(site: NameSite | CallSite, frame: Frame): Set<string> {
  return new Set([...frame.taken, ...visibleAt(site).map((binding) => must(frame.aliases.get(binding)))]);
}
