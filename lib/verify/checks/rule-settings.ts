import type { Intent, Rule } from "../../program/intent/types";
import { EffectAnalysis } from "../../program/ir/effect-analysis";
import type { Program } from "../../program/ir/types";
import type { Catalog } from "../../schema/catalog/types";

/** Any way to a setting. A call of `current_setting` with one constant name captures that name. */
const READS_SETTING =
  /current_setting(?:"?\s*\(\s*'([^']*)'(?:::text)?\s*[,)])?|pg_settings|pg_show_all_settings|\bshow\b|u&/gi;

/**
 * Whether any rule of the intent may read one of the app's settings. Changing any other makes no caller into someone
 * else: every proof already holds whatever its value is.
 */
export function isReadByRules(catalog: Catalog, program: Program, intent: Intent): (setting: string) => boolean {
  let read: ReadonlySet<string | undefined> | undefined;
  return (setting) => {
    read ??= settingsReadByRules(catalog, program, intent);
    // A name that is built at run time is known only by its start.
    return [...read].some((name) => name?.startsWith(setting) ?? true);
  };
}

/** `undefined` stands for a name that is not known. */
export function settingsReadByRules(catalog: Catalog, program: Program, intent: Intent): Set<string | undefined> {
  const { texts, isWhole } = codeOfRules(catalog, new EffectAnalysis(catalog, program), intent, () => true);
  if (!isWhole) return new Set([undefined]);
  return new Set(texts.flatMap((text) => [...text.matchAll(READS_SETTING)].map(([, name]) => name?.toLowerCase())));
}

/** Whether a declared rule reads the `user_metadata` claim, so that a caller can turn it TRUE by editing their account. */
export function rulesTrustMetadata(catalog: Catalog, effects: EffectAnalysis, intent: Intent): boolean {
  const { texts } = codeOfRules(catalog, effects, intent, ({ source }) => source === "declared");
  return texts.some((text) => /['{]user_metadata\b/.test(text));
}

/** The text of the rules, and of the views and routines that they use. It isn't whole if one may run any SQL. */
function codeOfRules(
  catalog: Catalog,
  effects: EffectAnalysis,
  { tables }: Intent,
  counts: (rule: Rule) => boolean,
): { texts: string[]; isWhole: boolean } {
  const conditions = [...tables.values()].flatMap(({ rules, protections, visible }) => [
    ...Object.values(rules).filter(counts),
    ...protections.flatMap(({ unless }) => unless ?? []),
    ...visible.map(({ to }) => to),
  ]);
  const texts = new Set<string>();
  let isWhole = true;
  for (const { sql, expr } of new Set(conditions)) {
    const { reads, calls, anything } = effects.of(expr);
    isWhole &&= !anything;
    texts.add(sql);
    for (const oid of reads) texts.add(catalog.relations.get(oid)?.view?.sql ?? "");
    for (const oid of calls) texts.add(catalog.routines.get(oid)?.source?.definition ?? "");
  }
  return { texts: [...texts], isWhole };
}
