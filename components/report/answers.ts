/** The answers that the intent holds, so that a question shows its answer at once and after a reload. */

import { createContext } from "react";
import type { Answers } from "../../lib/core/types";
import { answersOf, readAnswers } from "../../lib/program/intent/answers";
import { normalise, parseIni } from "../../lib/program/intent/ini";

export type AnswerMap = ReadonlyMap<string, boolean>;

export const GivenAnswers = createContext<AnswerMap>(new Map());

export function answersIn(intent: string): AnswerMap {
  const sections = parseIni(normalise(intent), []).filter(({ name }) => name?.text.toLowerCase() === "@answers");
  return readAnswers(
    sections.flatMap(({ entries }) => entries),
    [],
  );
}

/** Null if the question is open, or if its parts have different answers. */
export function answerTo({ yes }: Answers, given: AnswerMap): keyof Answers | null {
  const found = new Set([...answersIn(yes).keys()].map((key) => given.get(key)));
  if (found.size !== 1 || found.has(undefined)) return null;
  return found.has(true) ? "yes" : "no";
}

/** A group's answers one at a time. Each is a line of the intent, under a comment that says what it is about. */
export function singleAnswers({ yes }: Answers): { text: string; answers: Answers }[] {
  return [...yes.matchAll(/^# (.*)\n(\S+) = yes$/gm)].map(([, remark = "", key = ""]) => ({
    text: remark,
    answers: answersOf([{ key, remark }]),
  }));
}
