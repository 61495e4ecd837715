import { COMMANDS } from "../../core/types";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { didYouMean, type IntentError, shown, type TextSpan } from "./errors";
import type { IniEntry, Section } from "./ini";
import { resolveTable } from "./names";

export const INTENT_FORMAT_VERSION = 1;

const TABLE_KEYS = ["tenant", "identity", ...COMMANDS, "all", "locked", "fixed", "visible"] as const;
const SPECIAL_SECTIONS = ["@hedgerow", "@roles", "@trusted", "@callers", "@answers"];

export type Keys<Key extends string> = Partial<Record<Key, IniEntry>>;
export type TableKeys = Keys<(typeof TABLE_KEYS)[number]>;

export interface TableSection {
  /** Null if the heading has a mistake. The section's keys still get the checks that need no table. */
  readonly table: Relation | null;
  readonly keys: TableKeys;
}

/** An intent file's entries, grouped by section and key. */
export interface IntentSections {
  readonly roles: readonly IniEntry[];
  readonly trusted: Keys<"functions" | "views" | "writes">;
  readonly callers: Keys<"roles" | "signup">;
  readonly answers: readonly IniEntry[];
  readonly tables: readonly TableSection[];
}

/** Groups and validates the sections. Null for a newer format version, which is then the only error reported. */
export function groupSections(
  sections: readonly Section[],
  catalog: Catalog,
  problems: IntentError[],
): IntentSections | null {
  const entriesOf = (name: string): IniEntry[] =>
    sections.filter((section) => section.name?.text.toLowerCase() === name).flatMap(({ entries }) => entries);
  const newer = newerVersion(keysOf(entriesOf("@hedgerow"), ["version"], problems).version?.value, problems);
  if (newer !== null) {
    problems.splice(0, problems.length, newer);
    return null;
  }

  const isDefault = ({ name }: Section): boolean => name?.text === "DEFAULT";
  const defaults = keysOf(
    sections.filter(isDefault).flatMap(({ entries }) => entries),
    TABLE_KEYS,
    problems,
  );
  const seen = new Set<string | Relation>();
  const isFirst = (subject: string | Relation, name: TextSpan): boolean => {
    if (!seen.has(subject)) return Boolean(seen.add(subject));
    problems.push({ at: name, message: `There is already a section for ${shown(name.text)}. Merge the two.` });
    return false;
  };
  const tables: TableSection[] = [];
  for (const section of sections) {
    const { name, entries } = section;
    // Answers are pasted in one at a time, each with its heading.
    if (name === null || isDefault(section) || name.text.toLowerCase() === "@answers") continue;
    if (name.text.startsWith("@")) {
      if (SPECIAL_SECTIONS.includes(name.text.toLowerCase())) isFirst(name.text.toLowerCase(), name);
      else
        problems.push({
          at: name,
          message: `There is no section ${shown(name.text)}.${choices(name, SPECIAL_SECTIONS)}`,
        });
      continue;
    }
    const mistakes: IntentError[] = [];
    const table = resolveTable(name, catalog, mistakes);
    const special = `@${name.text.toLowerCase()}`;
    if (table === null && SPECIAL_SECTIONS.includes(special)) {
      problems.push({ at: name, message: `There is no table ${shown(name.text)}. Did you mean ${shown(special)}?` });
      continue;
    }
    problems.push(...mistakes);
    const keys = withDefaults(keysOf(entries, TABLE_KEYS, problems), defaults);
    tables.push({ table: table !== null && isFirst(table, name) ? table : null, keys });
  }
  return {
    roles: entriesOf("@roles"),
    trusted: keysOf(entriesOf("@trusted"), ["functions", "views", "writes"], problems),
    callers: keysOf(entriesOf("@callers"), ["roles", "signup"], problems),
    answers: entriesOf("@answers"),
    tables,
  };
}

/** `[DEFAULT]` supplies missing keys to every table section, as it does in the INI files of `trespass`. */
function withDefaults(own: TableKeys, defaults: TableKeys): TableKeys {
  const { select, insert, update, delete: remove, ...others } = defaults;
  return { ...(own.all === undefined ? defaults : others), ...own };
}

function newerVersion(value: TextSpan | null | undefined, problems: IntentError[]): IntentError | null {
  if (!value) return null;
  if (!/^[1-9]\d*$/.test(value.text)) {
    problems.push({
      at: value,
      message: `The version is a whole number. Write \`version = ${INTENT_FORMAT_VERSION}\`.`,
    });
    return null;
  }
  if (Number(value.text) <= INTENT_FORMAT_VERSION) return null;
  const message = `This intent is in version ${shown(value.text)} of the format, and this Hedgerow reads only version ${INTENT_FORMAT_VERSION}. Upgrade Hedgerow.`;
  return { at: value, message };
}

function keysOf<Key extends string>(
  entries: readonly IniEntry[],
  known: readonly Key[],
  problems: IntentError[],
): Keys<Key> {
  const keys: Keys<Key> = {};
  for (const entry of entries) {
    const at = entry.key;
    const key = known.find((candidate) => candidate === at.text.toLowerCase());
    if (key === undefined)
      problems.push({ at, message: `This section has no key ${shown(at.text)}.${choices(at, known)}` });
    else if (keys[key] !== undefined) problems.push({ at, message: `${shown(key)} is given twice in this section.` });
    else keys[key] = entry;
  }
  return keys;
}

function choices(written: TextSpan, known: readonly string[]): string {
  return didYouMean(written.text, known) || ` Expected ${known.map(shown).join(", ")}.`;
}
