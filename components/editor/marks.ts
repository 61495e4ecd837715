import type { Diagnostic, Finding, Location, Report } from "../../lib/core/types";

export type Located<T> = T & { readonly location: Location };

/** What a report says about the lines of one file. */
export interface Marks {
  readonly diagnostics: readonly Located<Diagnostic>[];
  readonly findings: readonly Located<Finding>[];
}

export function marksFor(report: Report | null, file: string): Marks {
  const inFile = <T extends { location: Location | null }>(item: T): item is Located<T> => item.location?.file === file;
  return { diagnostics: report?.diagnostics.filter(inFile) ?? [], findings: report?.findings.filter(inFile) ?? [] };
}

/** A request to select some text. Each request is a new object, so the same place can be asked for twice. */
export interface Reveal {
  readonly location: Location;
  readonly focus: boolean;
}
