import type { Answers, Finding, Problem } from "../../core/types";

/** Findings that have one cause, the lead one first. With answers it is a question, and otherwise a problem. */
export interface FindingGroup extends Pick<Problem, "id" | "title" | "detail" | "consequences"> {
  readonly findings: readonly Finding[];
  readonly answers?: Answers;
}
