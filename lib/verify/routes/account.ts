import type { Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { keyLimits } from "../encode/json";
import type { Assigned, WriteOutcome, WriteRequest } from "../encode/request";
import { columnIndex, columnOf } from "../encode/rows";
import type { Place, Run } from "../encode/run";
import { ATTACKER_EMAIL, ATTACKER_ID, claimText, sessionOf } from "../encode/session";
import { constant, nullOf, same, symbolic, type Tuple, type Value } from "../encode/value";
import type { World } from "../encode/world";
import { performWrite } from "../encode/write";
import { input } from "./input";

/** What else the platform changes as a user confirms an address or signs in. Triggers wait for these. */
const CHANGED_BY_USE = new Set(["email", "email_confirmed_at", "phone_confirmed_at", "last_sign_in_at", "updated_at"]);

const PROVIDERS = ["email", "phone", "google", "github", "apple", "azure"];

/** The platform writes the caller's row of `auth.users` for them. They choose only its metadata. */
export function account(
  run: Run,
  users: Relation,
  command: "insert" | "update",
  place: Place,
): { columns: ReadonlyMap<number, Assigned>; outcome: WriteOutcome } {
  const { world } = run;
  const { terms } = world;
  const { uid } = sessionOf(world);
  // The row must agree with the token, even where no policy compares the two.
  for (const [value, text] of [
    [uid, ATTACKER_ID],
    [claimText(world, "email"), ATTACKER_EMAIL],
  ] as const)
    world.wish("anyone", () => same(world, value, constant(world, value.type, text)));
  const given = (index: number): Value | null => {
    const column = columnOf(users, index);
    if (column.name === "raw_user_meta_data")
      return { ...input(world, world.uniqueName("user_metadata"), [], column.type, column, true), isNull: FALSE };
    if (column.generated || (command === "update" && !CHANGED_BY_USE.has(column.name))) return null;
    if (column.name === "id") return uid;
    if (column.name === "email") return { ...claimText(world, "email"), type: column.type };
    if (column.name === "role") return constant(world, column.type, "authenticated");
    if (column.name === "is_super_admin") return nullOf(world, column.type);
    // The same in every run of a question, so that only the metadata differs between them.
    const value = symbolic(world, `new user's ${column.name}`, [], column.type, {
      value: { kind: "input", name: column.name, type: column.type, column },
    });
    world.leanings.add(value.isNull);
    if (column.name === "raw_app_meta_data") namesOnlyProvider(world, value);
    return value;
  };
  const isNamed = (name: string): Term => {
    if (command === "insert" || !CHANGED_BY_USE.has(name)) return TRUE;
    const named = terms.variable(`the platform sets ${name}`, BOOL);
    world.hope(named, "tidy", () => terms.not(named));
    return named;
  };
  const columns = new Map(
    [...users.columns.keys()].flatMap((index): [number, Assigned][] => {
      const value = given(index);
      return value ? [[index, { named: isNamed(columnOf(users, index).name), value: () => value }]] : [];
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
  const scope = { ...place.scope, user: "postgres", role: "postgres", isServer: true };
  return { columns, outcome: performWrite(run, request, { ...place, scope }) };
}

/** A new user's `app_metadata` says how they signed up, and nothing else. */
function namesOnlyProvider(world: World, metadata: Value): void {
  const { terms } = world;
  keyLimits(world).set(metadata.term, ["provider", "providers"]);
  const real = PROVIDERS.map((name) =>
    constant(world, metadata.type, `{"provider": "${name}", "providers": ["${name}"]}`),
  );
  world.hope(metadata.term, "steer", () =>
    terms.or(metadata.isNull, ...real.map((one) => terms.eq(metadata.term, one.term))),
  );
}
