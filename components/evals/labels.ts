const SPELLINGS: Readonly<Record<string, string>> = { rls: "RLS", sql: "SQL", "data-api": "Data API" };

/** A facet or one of its values, as a heading. */
export function labelOf(value: string): string {
  return SPELLINGS[value] ?? value.charAt(0).toUpperCase() + value.slice(1).replaceAll("-", " ");
}
