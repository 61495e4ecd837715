import type { Metadata } from "next";
import type { ReactNode } from "react";
import { Course } from "../../components/learn/Course";
import { listingOf } from "../../components/learn/listing";
import { LESSONS } from "../../content/lessons";

export const metadata: Metadata = {
  title: "Learn row-level security · Hedgerow",
  description:
    "Short lessons on a real Postgres: predict what happens, break in, then mend the schema until it is proved.",
};

export default function Page(): ReactNode {
  return <Course course={LESSONS.map(listingOf)} />;
}
