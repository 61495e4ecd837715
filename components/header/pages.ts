import { GraduationCap, ShieldCheck, Trophy } from "lucide-react";

export const PAGES = [
  { id: "playground", path: "", label: "Playground", hint: "Check your own schema", icon: ShieldCheck },
  { id: "learn", path: "learn/", label: "Learn", hint: "Break in, then mend it: a course in RLS", icon: GraduationCap },
  { id: "evals", path: "evals/", label: "Evals", hint: "A benchmark for coding agents", icon: Trophy },
] as const;

export type PageId = (typeof PAGES)[number]["id"];

/** The URL for a plain link. Each page loads as its own document, with its own security policy and workers. */
export function hrefOf(path: string): string {
  return `${process.env.NEXT_PUBLIC_BASE_PATH ?? ""}/${path}`;
}
