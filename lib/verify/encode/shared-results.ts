/** Code is encoded once for the same arguments and data, however often a query meets it. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { type Expr, OLD, ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { actorIn, type Expansion, expansionOf } from "./expansion";
import { isLarge } from "./lazy-call";
import { isTrusted } from "./read";
import type { Scope } from "./scope";
import { perUser } from "./session";
import type { State, StateChange } from "./state";
import { TYPE } from "./types";
import type { Value } from "./value";
import { taintOf } from "./value";

interface Shared {
  readonly result: unknown;
  readonly casts: readonly Term[];
}

/** The result of `encode`, or that of an earlier use of the same code. `actor` tells apart those for whom it may differ. */
export function sharedResult<T>(
  code: object,
  expansion: Expansion,
  actor: string,
  args: readonly Value[],
  scope: Scope,
  encode: () => T,
): T {
  const taint = mayMeetTaint(scope, decidingTables(expansion), args) ? taintKey(scope) : "";
  return sharedBy(code, `${inputKey(expansion, actor, args, scope)} ${taint}`, scope.context, encode);
}

/**
 * The truth of a large test in a policy or a rule, which is encoded once for the same row and data. So an inferred rule
 * agrees at once with the policy that it was taken from, even where the test takes the first of several rows.
 */
export function sharedTest(test: Expr, scope: Scope, encode: () => Value): Value {
  const { context, rows, expanding } = scope;
  const isOutermost = scope.inPolicy ? expanding.length === 1 : scope.seesAll && expanding.length === 0;
  if (!isOutermost || test.type !== TYPE.bool || [...rows.keys()].some((source) => source !== ROW && source !== OLD))
    return encode();
  const expansion = expansionOf(context.schema, test, actorIn(scope));
  if (!isLarge(expansion) || !expansion.isStable) return encode();
  const used = [...rows].flatMap(([source, row]) => [...columnsUsed(test, source)].map((index) => ({ row, index })));
  if (used.some(({ index }) => index === WHOLE_ROW)) return encode();
  const args = used.map(({ row, index }) => row.get(index));
  const seesAll = scope.seesAll && !expansionOf(context.schema, test, scope).isUnrestricted;
  return sharedBy(
    test,
    inputKey({ ...expansion, isDeterministic: false }, `test ${scope.user} ${scope.role} ${seesAll}`, args, scope),
    context,
    encode,
  );
}

/** Null stands for all: any write may change which of several rows comes first. */
function decidingTables({ isDeterministic, tables }: Expansion): ReadonlySet<Oid> | null {
  return isDeterministic ? tables : null;
}

function inputKey(expansion: Expansion, actor: string, args: readonly Value[], scope: Scope): string {
  const { context, snapshot, current } = scope;
  const tables = decidingTables(expansion);
  let key = `${perUser(context, actor)} ${scope.isServer} ${stateKey(context, snapshot, tables)}`;
  if (expansion.readsClock) key += ` at ${snapshot.moment}`;
  if (current !== snapshot) key += `, then ${stateKey(context, current, tables)}`;
  for (const arg of args)
    key += ` ${arg.type}:${arg.term.id}:${arg.isNull.id}:${taintOf(context, arg).id}:${arg.literal}`;
  return key;
}

function sharedBy<T>(code: object, key: string, context: EncodingContext, encode: () => T): T {
  const uses = getOrCreate(context.sharedResults, code, () => new Map());
  const known = uses.get(key) as Shared | undefined;
  if (known) {
    context.castsThatSucceed.push(...known.casts);
    return known.result as T;
  }
  const before = context.castsThatSucceed.length;
  const result = encode();
  uses.set(key, { result, casts: [...new Set(context.castsThatSucceed.slice(before))] });
  return result;
}

function numberOf(context: EncodingContext, object: object): number {
  const numbers = context.cached("object numbers", () => new Map<object, number>());
  return getOrCreate(numbers, object, () => numbers.size);
}

/** Equal for two states that agree on these tables, on the token and on the settings. */
function stateKey(context: EncodingContext, state: State, tables: ReadonlySet<Oid> | null): string {
  const { changes, settings, isEmpty, tokenIssuedAt } = state;
  const bears = (change: StateChange): boolean => {
    if (!tables) return true;
    if (change.kind !== "unknown") return tables.has(change.table.oid);
    return change.summary.anything || [...tables].some((oid) => change.summary.writes.has(oid));
  };
  let key = `${isEmpty} ${tokenIssuedAt} ${settings.size > 0 ? numberOf(context, settings) : ""}`;
  for (const [position, change] of changes.entries())
    if (position < (tokenIssuedAt ?? 0) || bears(change)) key += `/${numberOf(context, change)}`;
  return key;
}

function mayMeetTaint({ context, current }: Scope, tables: ReadonlySet<Oid> | null, args: readonly Value[]): boolean {
  const { taintSource } = context;
  const hasWritten = current.changes.length + current.settings.size > 0;
  return (
    taintSource !== null &&
    (!tables || tables.has(taintSource.table.oid) || hasWritten || taintOf(context, ...args) !== FALSE)
  );
}

/** All that decides whether a read is followed. */
function taintKey(scope: Scope): string {
  const { context, current, inPolicy, seesAll, triggerDepth } = scope;
  const objects = [must(context.taintSource), ...current.changes].map((each) => numberOf(context, each));
  return [objects, inPolicy, seesAll, triggerDepth > 0, isTrusted(scope)].join();
}
