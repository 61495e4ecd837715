"use client";

import { ArrowRight, Check } from "lucide-react";
import type { ReactNode } from "react";
import { ReadingPage } from "../ReadingPage";
import { LinkButton } from "../ui/Button";
import { type LessonListing, lessonHref } from "./listing";
import { STEP_COUNT, stepsDone } from "./saved";
import { TruthTable } from "./TruthTable";
import { useProgress } from "./useProgress";

export function Course({ course }: { course: readonly LessonListing[] }): ReactNode {
  const tracked = useProgress(course);
  const doneIn = ({ id }: LessonListing): number => stepsDone(tracked.of(id));
  const finished = course.filter((lesson) => doneIn(lesson) === STEP_COUNT).length;
  const due = course.find((lesson) => doneIn(lesson) < STEP_COUNT);
  const hasBegun = course.some((lesson) => doneIn(lesson) > 0);

  return (
    <ReadingPage page="learn" title="Learn row-level security by breaking it">
      <p className="max-w-2xl text-muted leading-5.5">
        An AI wrote your app's database rules. Do they keep one user out of another's data? Each lesson has a small app
        with one common mistake. You predict what happens, break in, and mend it until it is proved. It runs on a real
        Postgres in this tab, and you need hardly any SQL.
      </p>
      <div className="flex flex-wrap items-center gap-x-4 gap-y-2">
        {due && (
          <LinkButton look="primary" href={lessonHref(due)}>
            {hasBegun ? `Continue: ${due.title}` : "Start the first lesson"}
            <ArrowRight aria-hidden size={14} />
          </LinkButton>
        )}
        <p className="text-[13px] text-muted">
          {finished} of {course.length} lessons done. Progress is kept in this browser.
        </p>
      </div>
      <div className="mt-2 grid grid-cols-1 wide:grid-cols-[minmax(0,1fr)_26rem] items-start gap-x-10 gap-y-8">
        <ol aria-label="Lessons" className="overflow-hidden rounded-lg border">
          {course.map((lesson, index) => (
            <li key={lesson.id} className="not-first:border-t">
              <Row lesson={lesson} number={index + 1} done={doneIn(lesson)} />
            </li>
          ))}
        </ol>
        <div id="truth-table" className="flex flex-col gap-2">
          <h3 className="font-semibold text-[15px]">TRUE, FALSE and NULL</h3>
          <p className="text-[13px] text-muted leading-5">
            A condition in SQL has three possible answers, and many leaks come from the third.
          </p>
          <TruthTable />
        </div>
      </div>
    </ReadingPage>
  );
}

function Row({ lesson, number, done }: { lesson: LessonListing; number: number; done: number }): ReactNode {
  const isDone = done === STEP_COUNT;
  return (
    <a href={lessonHref(lesson)} className="focus-inside flex items-center gap-3 px-4 py-2 hover:bg-chrome">
      <span
        aria-hidden
        className={`grid size-6 shrink-0 place-items-center rounded-full font-semibold text-xs tabular-nums ${isDone ? "bg-accent text-on-accent" : "bg-hover text-muted"}`}
      >
        {isDone ? <Check size={13} strokeWidth={3} /> : number}
      </span>
      <span className="min-w-0 flex-1">
        <span className="block font-medium">{lesson.title}</span>{" "}
        <span className="block text-[13px] text-muted">{lesson.summary}</span>
      </span>{" "}
      {done > 0 && (
        <span className="shrink-0 text-muted text-xs">{isDone ? "Done" : `${done} of ${STEP_COUNT} steps`}</span>
      )}
    </a>
  );
}
