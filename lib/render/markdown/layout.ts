/** A pull request comment has a size limit, so each part comes in several versions, the shortest first. */
import { blocks, bulletList, folded } from "./text";

/** Leaves some room under GitHub's limit of 65,536 for a comment. */
const MAX_BYTES = 60_000;
export const MAX_ITEMS = 30;

/** A block's size in bytes, with the empty line that follows it. */
const sizeOf = (text: string | undefined): number => (text ? new TextEncoder().encode(text).length + 2 : 0);

/** Starts each part at its shortest version, then lengthens the parts in order while they fit. No part is truncated. */
export function fitToSize(
  head: string,
  parts: readonly (readonly string[])[],
  ifShortened: string,
  maxBytes = MAX_BYTES,
): string {
  const chosen: (string | undefined)[] = parts.map(() => undefined);
  let left = maxBytes - sizeOf(head) - sizeOf(ifShortened);
  for (let round = 0; parts.some((versions) => round < versions.length); round++) {
    parts.forEach((versions, index) => {
      const version = versions[round];
      const growth = sizeOf(version) - sizeOf(chosen[index]);
      if (version === undefined || growth > left) return;
      chosen[index] = version;
      left -= growth;
    });
  }
  const isWhole = parts.every((versions, index) => chosen[index] === versions.at(-1));
  return `${blocks(head, ...chosen, !isWhole && ifShortened)}\n`;
}

export function cappedList(items: readonly string[], most: number): string {
  return bulletList([...items.slice(0, most), ...(items.length > most ? [`and ${items.length - most} more`] : [])]);
}

/** A folded list as a part, or no part if it is empty. */
export function list(title: string, items: readonly string[]): string[][] {
  if (items.length === 0) return [];
  return [[3, MAX_ITEMS, Infinity].map((most) => folded(`${title} (${items.length})`, cappedList(items, most)))];
}
