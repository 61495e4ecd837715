/** The order in which migration tools apply their files. */

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Flyway's versioned (`V1_2__`), baseline (`B5__`) and repeatable (`R__`) migrations. */
const FLYWAY_MIGRATION = /^(?:[VB](\d[\d._]*?)|R)__/;
const FLYWAY_CALLBACK = /^(before|after)(Each)?(Migrate|Versioned|Repeatables)(Applied)?(__.*)?\.sql$/;

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** Natural order, with a bare date padded to a timestamp at midnight: `20240102` follows `20240101120000`. */
export function byName(a: string, b: string): number {
  const key = (path: string): string =>
    path.replace(/\.sql$/i, "").replace(/(?<=^|\/)20\d\d[01]\d[0-3]\d{1,6}(?!\d)/g, (date) => date.padEnd(14, "0"));
  return COLLATOR.compare(key(a), key(b)) || (a < b ? -1 : 1);
}

export function isFlywayFile(path: string): boolean {
  return FLYWAY_MIGRATION.test(baseName(path)) || FLYWAY_CALLBACK.test(baseName(path));
}

/** Name order, except that Flyway's files take Flyway's order among themselves. */
export function inApplyOrder(paths: readonly string[]): string[] {
  const sorted = paths.toSorted(byName);
  const flyway = inFlywayOrder(sorted.filter(isFlywayFile)).values();
  return sorted.map((path) => (isFlywayFile(path) ? (flyway.next().value ?? path) : path));
}

/** Flyway ignores folders. It runs versioned files by version, and then repeatable ones by description. */
export function inFlywayOrder(paths: readonly string[]): string[] {
  const keyed = paths.map((path) => {
    const name = baseName(path);
    const version = FLYWAY_MIGRATION.exec(name)?.[1]?.replaceAll("_", ".") ?? "";
    return { path, phase: flywayPhase(name), version, description: name.replace(/\.sql$/i, "").replaceAll("_", " ") };
  });
  return keyed
    .sort(
      (a, b) =>
        a.phase - b.phase ||
        COLLATOR.compare(a.version, b.version) ||
        Number(a.description > b.description) - Number(a.description < b.description),
    )
    .map(({ path }) => path);
}

function flywayPhase(name: string): number {
  if (/^(afterVersioned|beforeRepeatables)/.test(name)) return 2;
  if (name.startsWith("before")) return 0;
  return name.startsWith("after") ? 4 : name.startsWith("R__") ? 3 : 1;
}

/** The deploy scripts of a Sqitch plan, in order. An earlier form of a reworked change is in `name@tag.sql`. */
export function sqitchScripts(plan: string): string[] {
  const entries = plan.split("\n").flatMap((line) => /^\s*\+?([^\s%#-]\S*)/.exec(line)?.[1] ?? []);
  return entries.flatMap((name, index) => {
    if (name.startsWith("@")) return [];
    const rework = entries.indexOf(name, index + 1);
    const tags = rework < 0 ? [""] : entries.slice(index, rework).filter((entry) => entry.startsWith("@"));
    return tags.map((tag) => `deploy/${name}${tag}.sql`);
  });
}
