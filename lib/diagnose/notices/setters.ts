import type { Finding } from "../../core/types";
import { callOf } from "../../schema/catalog/display-names";
import type { Analysis } from "../../verify/checks/types";
import { merged } from "./notice";

/** Functions that let callers change their own settings. Every proof assumes that only the server does. */
export function callableSetters({ routes, schema }: Analysis): Finding[] {
  const setters = routes.entries.flatMap((entry) =>
    entry.kind === "call" &&
    entry.effects.setsSession &&
    (entry.effects.setsIdentity || entry.effects.settings.size > 0) &&
    !entry.effects.anything &&
    !schema.trusted.has(entry.routine.oid)
      ? [entry.routine]
      : [],
  );
  return merged(
    "callable-setter",
    setters.map((routine) => ({ name: callOf(routine), location: routine.location })),
    {
      one: (name) => `Callers may run ${name}, which changes a setting that says who they are`,
      many: (count) => `Callers may run ${count} functions that change a setting that says who they are`,
      why: "Proofs take it that only your server chooses such settings. If a user can make it call this with a value of theirs, their later statements can run as someone else.",
    },
  );
}
