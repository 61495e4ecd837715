/** Input that can't be used at all. The message names the file, and the hint says what to do about it. */
export class InputError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
    /** The position of the error, for a text file. */
    readonly location?: { readonly file: string; readonly line: number; readonly column: number },
  ) {
    super(message);
  }
}

/** Input that holds several projects, which build different databases. */
export class SeveralProjects extends InputError {
  /** `roots` are their migration folders. */
  constructor(readonly roots: readonly string[]) {
    super(`this folder holds several projects: ${roots.join(", ")}`, "Name one of them.");
  }
}
