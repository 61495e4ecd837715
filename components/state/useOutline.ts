import { useEffect, useState } from "react";
import type { CheckRequest } from "../../lib/core/types";
import type { SchemaOutline } from "../../lib/features/outline/types";
import { CheckStopped, type Supervisor } from "../../workers/supervisor";
import type { CheckState } from "./checker";
import { sameSchema } from "./workspace";

export interface Outlined {
  /** The latest outline, which is still used for completion after the SQL has changed. */
  readonly outline: SchemaOutline | null;
  readonly status: "reading" | "current" | "failed";
}

/** Long enough that reading an outline rarely delays the next edit's check. */
const PAUSE_MS = 500;

/** Reads the schema's outline after a check has finished, so that it never delays a verdict. */
export function useOutline(supervisor: Supervisor, { request, phase }: CheckState): Outlined {
  const [read, setRead] = useState<{ request: CheckRequest; outline: SchemaOutline | null } | null>(null);
  const isCurrent =
    read !== null && sameSchema(read.request, request) && callersOf(read.request) === callersOf(request);
  const isDue = phase.kind === "done" && !isCurrent;

  useEffect(() => {
    if (!isDue) return;
    const timer = setTimeout(() => {
      supervisor.run("outline", request).then(
        (outline) => setRead({ request, outline }),
        (error: unknown) => error instanceof CheckStopped || setRead({ request, outline: null }),
      );
    }, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [supervisor, request, isDue]);

  const outline = read?.outline ?? null;
  return { outline, status: !isCurrent ? "reading" : outline ? "current" : "failed" };
}

/** The only part of an intent that an outline depends on. */
function callersOf({ intent = "" }: CheckRequest): string | undefined {
  return /\[@callers\][^[]*/i.exec(intent)?.[0].trim();
}
