/** Functions with the given signatures that do nothing. A boolean one says yes, so that a check which calls it passes. */
export function inertRoutines(returns: string, ...signatures: string[]): string {
  const body = /^(void|setof|table)/.test(returns) ? "return" : returns === "boolean" ? "return true" : "return null";
  return signatures
    .map((signature) => `create function ${signature} returns ${returns} language plpgsql as 'begin ${body}; end';`)
    .join("\n");
}
