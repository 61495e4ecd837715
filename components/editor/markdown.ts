/** Converts our text, with code between backticks, to Markdown for a hover. The user's names in it stay plain text. */
export function asMarkdown(text: string): string {
  const escaped = (part: string, index: number): string =>
    index % 2 === 1 ? `\`${part}\`` : part.replace(/[!-/:-@[-`{-~]/g, "\\$&");
  return text
    .split(/[\r\n]+/)
    .map((line) =>
      line
        .trim()
        .split(/`([^`]+)`/)
        .map(escaped)
        .join(""),
    )
    .join("\n\n");
}
