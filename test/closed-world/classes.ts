/** How the engine treats the columns of one catalog, or the fields of one node. Names are separated by spaces. */
export interface Classes {
  /** The engine reads these, or has Postgres read them. */
  readonly modelled?: string;
  /** By the reason why they can't change who reaches a row. */
  readonly irrelevant?: Readonly<Record<string, string>>;
  /** By the name of a sample, in which an unusual value of theirs must withhold a proof. */
  readonly opaque?: Readonly<Record<string, string>>;
}

export const namesIn = (list = ""): string[] => list.split(/\s+/).filter(Boolean);

export function allNames({ modelled, irrelevant = {}, opaque = {} }: Classes): string[] {
  return [modelled, ...Object.values(irrelevant), ...Object.values(opaque)].flatMap((list) => namesIn(list));
}

export function sampleNames(table: Readonly<Record<string, Classes>>): string[] {
  return [...new Set(Object.values(table).flatMap(({ opaque = {} }) => Object.keys(opaque)))].sort();
}
