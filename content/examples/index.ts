import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface ExampleApp {
  readonly id: string;
  readonly title: string;
  readonly summary: string;
  readonly schema: string;
  readonly intent: string;
}

/** Where the site build leaves the engine's report on the opening example, for the page to ship. */
export const OPENING_REPORT = join(process.cwd(), ".cache", "opening-report.json");

function example(id: string, title: string, summary: string): ExampleApp {
  const folder = join(process.cwd(), "content", "examples", id);
  const intent = join(folder, "hedgerow.intent");
  return {
    id,
    title,
    summary,
    schema: readFileSync(join(folder, "schema.sql"), "utf8"),
    intent: existsSync(intent) ? readFileSync(intent, "utf8") : "",
  };
}

/** The playground opens on the first. */
export function readExamples(): readonly [ExampleApp, ...ExampleApp[]] {
  return [
    example("trips", "Trip planner", "Two leaks in policies that look right"),
    example("recipes", "Recipe box", "No intent: rules are inferred, doubts become questions"),
    example("helpdesk", "Help desk", "A two-step escalation: promote yourself, then read"),
    example("wiki", "Team wiki", "Anyone can join any team: one cause, many leaks"),
    example("shop", "Shop", "A view and a function go round the policies"),
    example("clinic", "Clinics", "A policy trusts a claim that users can edit"),
    example("credits", "Image credits", "Users can top up their own balance"),
    example("documents", "Tax documents", "Storage: a private bucket that every user can read"),
    example("chat", "Group chat", "Infinite recursion locks everyone out"),
    example("tenants", "Contracts", "Plain Postgres, with the tenant in a setting"),
    example("invoices", "Team invoices", "Every table and command proved"),
  ];
}
