import { quoteIdent } from "../../core/sql/quote";
import type { Finding } from "../../core/types";
import { callOf } from "../../schema/catalog/display-names";
import type { Analysis } from "../../verify/checks/types";
import { merged } from "./notice";

/** An extension's function that runs SQL text gives callers free-form SQL, and with it `set_config`. */
export function exposedExtensions({ routes }: Analysis): Finding[] {
  const routines = routes.entries.flatMap((entry) =>
    entry.kind === "call" && entry.routine.origin !== "app" ? [entry.routine] : [],
  );
  const movable = new Set(routines.flatMap(({ extension, schema }) => (schema === "public" && extension) || []));
  return merged(
    "exposed-extension",
    routines.map((routine) => ({
      name: routine.extension ?? routine.schema,
      location: null,
      note: `served as ${callOf(routine)}`,
    })),
    {
      one: (name) => `Callers can run any SQL through the extension ${name}`,
      many: (count) => `Callers can run any SQL through ${count} extensions`,
      why: "The API serves an extension's functions when they are in an exposed schema. One that runs SQL text lets a caller set their own claims and act as any user, so nothing that users can reach is proved.",
      fix:
        [...movable].map((name) => `alter extension ${quoteIdent(name)} set schema extensions;`).join("\n") ||
        undefined,
    },
  );
}
