import type { Lesson } from "../../lib/teach/learn/types";
import { hrefOf } from "../header/pages";

/** What a page needs to know about the lessons that it doesn't show. */
export type LessonListing = Pick<Lesson, "id" | "title" | "summary">;

export function listingOf({ id, title, summary }: Lesson): LessonListing {
  return { id, title, summary };
}

export function lessonHref({ id }: LessonListing): string {
  return hrefOf(`learn/${id}/`);
}
