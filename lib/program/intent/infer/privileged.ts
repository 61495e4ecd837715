import { singular, snake } from "../../../core/inflection";
import type { Relation } from "../../../schema/catalog/types";
import type { Ownership } from "../types";
import { isUnique } from "./keys";

const WEALTH =
  /(^|_)(credits?|balance|coins|saldo|creditos)(_(remaining|left|balance|available|total|used))?$|^tokens_(remaining|left|balance)$/;
const PLAN =
  /^(current_|subscription_|billing_|account_|membership_|vip_)?(plan|tier)(_(id|type|name|level))?$|^(subscription_status|plano|subscribed)$|^(is|has)_(pro|premium|paid|vip|subscribed|subscriber)$/;
const RANK =
  /^((user|app|account)_)?role$|^is_(super_?)?admin$|^is_(staff|moderator|superuser|verified|approved|banned|blocked|suspended)$/;

/** Whether a column's name says that it holds what its user has paid for. */
export function namesPurchase(column: string): boolean {
  return WEALTH.test(snake(column)) || PLAN.test(snake(column));
}

/**
 * The columns of a user's own row that they may well not be meant to set. Only a table with one row for each user
 * counts, or one named for what they bought: in a budgeting app, an account's `balance` is the user's to type.
 */
export function privilegedColumns(table: Relation, ownership: Ownership | null): number[] {
  if (ownership?.identity !== "uid") return [];
  const isAboutUser = ownership.columns.some((column) => isUnique(table, [column]));
  if (!isAboutUser && !/^(user_)?(subscriber|credit|entitlement)$/.test(singular(table.name))) return [];
  return table.columns.flatMap(({ name, generated }, index) =>
    !generated && (namesPurchase(name) || RANK.test(snake(name))) ? [index] : [],
  );
}
