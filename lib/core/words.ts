/** Pieces of English that all messages share. */

/** A Markdown code span. Backticks in the text are replaced, so that they can't close it. */
export function code(text: string): string {
  return `\`${text.replaceAll("`", "'").replace(/\s+/g, " ")}\``;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `a, b and c`, or with too many `a, b and 5 more`. */
export function listed(items: readonly string[], most = Infinity): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** `a, b or c`. */
export function either(items: readonly string[]): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} or ${items.at(-1)}`;
}

export function sentences(...parts: readonly (string | null | false)[]): string {
  return parts.filter(Boolean).join(" ");
}

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount} ${amount === 1 ? singular : plural}`;
}

export function clip(text: string, length: number): string {
  const characters = [...text];
  return characters.length <= length ? text : `${characters.slice(0, length - 1).join("")}…`;
}

/** Most tables are in `public`, where the schema's name is only noise. */
export function shortTable(table: string): string {
  return table.replace(/^public\.(?=[^.]+$)/, "");
}
