/** What every format says about the app's calls as a whole. */

import type { CodeNote, Report } from "../core/types";
import { count, listed } from "../core/words";

/** Null if no app code was given. */
export function callsTally({ calls, unread_calls: unread = [] }: Report): string | null {
  if (!calls) return null;
  const amounts = (["works", "refused", "unknown"] as const).flatMap((status) => {
    const amount = calls.filter((call) => call.status === status).length;
    return amount === 0 ? [] : `${amount} ${status === "works" && amount > 1 ? "work" : status}`;
  });
  const read =
    calls.length > 0 ? `${count(calls.length, "call")} read: ${listed(amounts)}.` : "No supabase-js call was read.";
  return unread.length > 0 ? `${read} ${unread.length} could not be read.` : read;
}

/** The calls that are worth a line besides the refused ones, which have findings. */
export function callNotes({
  calls = [],
  unread_calls: unread = [],
}: Report): Record<"caveats" | "undecided", CodeNote[]> {
  const withStatus = (wanted: string): CodeNote[] =>
    calls.flatMap(({ status, location, detail }) => (status === wanted && detail ? [{ location, detail }] : []));
  return { caveats: withStatus("works"), undecided: [...withStatus("unknown"), ...unread] };
}

export const UNUSED_ACCESS = "No call that was read in the app's code uses this access.";
