import type { Activity } from "../../lib/core/progress";

const STAGES: Readonly<Record<Activity["stage"], string>> = {
  starting: "Starting Postgres",
  loading: "Loading the schema",
  reading: "Reading the policies",
  proving: "Proving",
  replaying: "Replaying an attack",
};

export function stageOf(activity: Activity | null): string {
  return activity ? STAGES[activity.stage] : "Getting ready";
}

export function formatCount(n: number, one: string, many = `${one}s`): string {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
}

/** The last part of a path. A name that many files share, such as `migration.sql` or `index.ts`, keeps its folder. */
export function shortFile(path: string): string {
  return /(?:[^/]+\/(?=(?:migration\.sql|(?:index|route|page)\.\w+)$))?[^/]+$/.exec(path)?.[0] ?? path;
}
