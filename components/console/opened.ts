import type { Finding } from "../../lib/core/types";
import type { TestOutcome } from "../../lib/features/testgen/types";

/** What can be opened in the console. */
export type ConsoleSubject = Finding | TestOutcome;
