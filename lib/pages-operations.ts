import { judgeBreakIn } from "./learn/break-in";
import { tryUses } from "./learn/uses";
import { outline } from "./outline/outline";
import { narrow } from "./share/narrow";

/** The operations that only the site's pages ask for. */
export const PAGE_OPERATIONS = { outline, narrow, judgeBreakIn, tryUses };
