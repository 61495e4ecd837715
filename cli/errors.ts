import { getSystemErrorMap } from "node:util";
import { messageOf } from "../workers/protocol";

/** A mistake in the command line or in the files that it names. The hint says what to do about it. */
export class UsageError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** The operating system's message, such as "no such file or directory", without Node's error code. */
export function systemReason(error: unknown): string {
  const errno = error instanceof Error && "errno" in error ? Number(error.errno) : 0;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}

export function cannot(action: "read" | "write", name: string): (error: unknown) => never {
  return (error) => {
    throw new UsageError(`can't ${action} ${name}: ${systemReason(error)}`);
  };
}
