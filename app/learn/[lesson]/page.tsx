import type { Metadata } from "next";
import type { ReactNode } from "react";
import { LessonPage } from "../../../components/learn/LessonPage";
import { listingOf } from "../../../components/learn/listing";
import { LESSONS } from "../../../content/lessons";
import { must } from "../../../lib/core/unreachable";
import type { Lesson } from "../../../lib/teach/learn/types";

type Props = { params: Promise<{ lesson: string }> };

export function generateStaticParams(): { lesson: string }[] {
  return LESSONS.map(({ id }) => ({ lesson: id }));
}

export async function generateMetadata(props: Props): Promise<Metadata> {
  const { title, summary } = await lessonFor(props);
  return { title: `${title} · Hedgerow`, description: summary };
}

export default async function Page(props: Props): Promise<ReactNode> {
  return <LessonPage lesson={await lessonFor(props)} course={LESSONS.map(listingOf)} />;
}

async function lessonFor({ params }: Props): Promise<Lesson> {
  const { lesson } = await params;
  return must(
    LESSONS.find(({ id }) => id === lesson),
    "the lesson",
  );
}
