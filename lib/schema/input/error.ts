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
