import { getOrCreate } from "../../core/collections";
import { appSqlOf } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { Execution, ProgramPoint } from "../encode/execution";
import { asInput } from "../encode/input-parts";
import { keyLimits } from "../encode/json";
import type { Assigned, WriteOutcome, WriteRequest } from "../encode/request";
import { columnIndex, columnOf } from "../encode/rows";
import { claimText, isOwnAddress, sessionOf, usualIdentity } from "../encode/session";
import { constant, nullOf, same, symbolic, type Tuple, type Value } from "../encode/value";
import { performWrite } from "../encode/write";
import { callerInput } from "./input";

/** The columns of `auth.users` that change as a user confirms an address or signs in. Triggers often watch them. */
const CHANGED_BY_USE = new Set(["email", "email_confirmed_at", "phone_confirmed_at", "last_sign_in_at", "updated_at"]);

/** A user may ask to change to any address, which is stored before it is confirmed. */
const REQUESTED = new Set(["email_change", "phone_change"]);

const PERSONAL = new Set(["raw_user_meta_data", "email", "phone", ...REQUESTED]);

const PROVIDERS = ["email", "phone", "google", "github", "apple", "azure"];

/** Encodes the platform's write of the caller's `auth.users` row. The caller chooses their metadata and a new address. */
export function encodeAccountWrite(
  run: Execution,
  users: Relation,
  command: "insert" | "update",
  point: ProgramPoint,
): { columns: ReadonlyMap<number, Assigned>; outcome: WriteOutcome } {
  const { context } = run;
  const { terms } = context;
  const { uid } = sessionOf(context);
  // The row must agree with the token, even where no policy compares the two.
  const email = claimText(context, "email");
  context.preferGlobally("anyone", () => same(context, uid, constant(context, uid.type, usualIdentity(context).id)));
  context.preferGlobally("anyone", () => terms.and(terms.not(email.isNull), isOwnAddress(context, email)));
  const given = (index: number): Value | null => {
    const column = columnOf(users, index);
    if (column.name === "raw_user_meta_data")
      return {
        ...callerInput(context, context.uniqueName("user_metadata"), [], column.type, column, true),
        isNull: FALSE,
      };
    if (command === "update" && REQUESTED.has(column.name) && isNamedByApp(context.catalog, column.name))
      return callerInput(context, context.uniqueName(column.name), [], column.type, column, true);
    if (column.generated || (command === "update" && !CHANGED_BY_USE.has(column.name))) return null;
    if (column.name === "id") return uid;
    if (column.name === "email") return { ...claimText(context, "email"), type: column.type };
    if (column.name === "role") return constant(context, column.type, "authenticated");
    if (column.name === "is_super_admin") return nullOf(context, column.type);
    // The symbol is shared by all executions in one query, so that only the metadata differs between them.
    const value = symbolic(context, `new user's ${column.name}`, [], column.type, {
      value: { kind: "input", name: column.name, type: column.type, column },
    });
    context.phaseHints.add(value.isNull);
    if (column.name === "raw_app_meta_data") namesOnlyProvider(context, value);
    return value;
  };
  const isNamed = (name: string): Term => {
    if (command === "insert" || !(CHANGED_BY_USE.has(name) || REQUESTED.has(name))) return TRUE;
    const named = terms.variable(`the platform sets ${name}`, BOOL);
    context.prefer(named, "tidy", () => terms.not(named));
    return named;
  };
  const columns = new Map(
    [...users.columns.keys()].flatMap((index): [number, Assigned][] => {
      const { name } = columnOf(users, index);
      const sent = given(index);
      const value = sent && PERSONAL.has(name) ? asInput(context, index, sent) : sent;
      return value ? [[index, { named: isNamed(name), value: () => value }]] : [];
    }),
  );
  const isOwn = (old: Tuple | null): Term => (old ? terms.eq(old.get(columnIndex(users, "id")).term, uid.term) : TRUE);
  const request: WriteRequest = {
    relation: users,
    command,
    only: true,
    readsTarget: false,
    proposals: (old) => (test) => terms.and(isOwn(old), test({ columns, sources: new Map(), origin: null })),
    isSingleRow: true,
    onConflict: null,
  };
  const scope = { ...point.scope, user: "postgres", role: "postgres", isServer: true };
  return { columns, outcome: performWrite(run, request, { ...point, scope }) };
}

function isNamedByApp(catalog: Catalog, column: string): boolean {
  const named = getOrCreate(requestedColumns, catalog, () =>
    appSqlOf(catalog).flatMap((sql) => sql.match(/(?<=\bnew"?\."?)(email|phone)_change\b/gi) ?? []),
  );
  return named.some((name) => name.toLowerCase() === column);
}

const requestedColumns = new WeakMap<Catalog, string[]>();

/** Constrains a new user's `app_metadata` to the keys that name the sign-up provider. */
function namesOnlyProvider(context: EncodingContext, metadata: Value): void {
  const { terms } = context;
  keyLimits(context).set(metadata.term, ["provider", "providers"]);
  const real = PROVIDERS.map((name) =>
    constant(context, metadata.type, `{"provider": "${name}", "providers": ["${name}"]}`),
  );
  context.prefer(metadata.term, "steer", () =>
    terms.or(metadata.isNull, ...real.map((one) => terms.eq(metadata.term, one.term))),
  );
}
