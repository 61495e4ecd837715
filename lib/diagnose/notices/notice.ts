import { groupsOf } from "../../core/collections";
import type { Finding, Location } from "../../core/types";
import { code, listed, sentences } from "../../core/words";

/** One object that a notice is about. */
export interface Item {
  readonly name: string;
  readonly location: Location | null;
  /** What there is to say of this one alone. */
  readonly note?: string;
}

const MAX_LISTED = 12;

export function notice(rule: string, fields: Pick<Finding, "title" | "detail"> & Partial<Finding>): Finding {
  return {
    rule,
    verdict: "INFO",
    severity: "info",
    table: null,
    command: null,
    role: null,
    policy: null,
    policy_expr: null,
    intent_source: null,
    location: null,
    witness: null,
    reproduction: null,
    fix: null,
    ...fields,
  };
}

export interface Wording {
  /** The title for one item, and the title for several. */
  readonly one: (name: string) => string;
  readonly many: (count: number) => string;
  readonly why: string;
  /** Whether the names are already prose. */
  readonly isProse?: boolean;
  readonly fix?: string;
}

/** All the items of one kind as one notice, so that the report stays short. It points at the first. */
export function merged(rule: string, items: readonly Item[], { one, many, why, isProse, fix }: Wording): Finding[] {
  const distinct = groupsOf(items, ({ name }) => name).map(([item]) => item);
  const [first, second] = distinct;
  if (first === undefined) return [];
  const names = distinct.map(({ name, note }) => (isProse ? name : code(name)) + (note ? ` (${note})` : ""));
  return [
    notice(rule, {
      title: second ? many(distinct.length) : one(first.name),
      detail: sentences(
        why,
        second ? `This applies to ${listed(names, MAX_LISTED)}.` : !!first.note && `It is ${first.note}.`,
      ),
      location: items.find(({ location }) => location)?.location ?? null,
      fix: fix ?? null,
    }),
  ];
}
