import { outlineSchema } from "../features/outline/outline";
import { narrow } from "../features/share/narrow";
import { judgeBreakIn } from "../teach/learn/break-in";
import { tryUses } from "../teach/learn/uses";

/** The operations that only the site's pages ask for. */
export const PAGE_OPERATIONS = { outline: outlineSchema, narrow, judgeBreakIn, tryUses };
