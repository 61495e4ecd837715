/** Code that is compiled under one search path, and runs under another. */
import { describe } from "vitest";
import { notes, OWN, plpgsql, readable, sibling, sqlFunction, trap } from "./trap";

const DECOY = `${notes()} ${readable(OWN)} create schema private; create table private.notes (body text);`;
const attack = "select where peek() = 'secret'";
const peek = (statements: string, path = "private, public"): string =>
  plpgsql(
    "peek() returns text",
    `declare seen text; begin ${statements} return seen; end`,
    `security definer set search_path = ${path}`,
  );

describe("A switch of the search path", () => {
  trap("reaches the names in dynamic SQL", {
    attack,
    schema: (either) =>
      DECOY + peek(`${either("set local search_path = public;", "")} execute 'select body from notes' into seen;`),
  });
  sibling("may be made by a view", {
    attack,
    schema: (either) => `${DECOY}
      create view private.setup as select ${either("set_config('search_path', 'public', true)", "''")} as path;
      ${peek("select path into seen from private.setup; select body into seen from notes;")}`,
  });
});

describe("A caller's search path", () => {
  const helper = (test: string): string =>
    sqlFunction("private.helper() returns text", `select body from public.notes where ${test}`, "");
  const calling = (path: string): string => peek("seen := private.helper();", path);
  sibling("may show an overload of a built-in", {
    attack,
    schema: (either) => `${DECOY}
      create function private.${either("concat", "other")}(uuid) returns text language sql stable return auth.uid()::text;
      ${helper("concat(user_id) = auth.uid()::text")} ${calling("private, public")}`,
  });
  sibling("may put an operator before the built-in one", {
    attack,
    schema: (either) => `${DECOY}
      create function private.alike(a uuid, b uuid) returns boolean language sql immutable return true;
      create operator private.= (leftarg = uuid, rightarg = uuid, function = private.alike);
      ${helper(OWN)} ${calling(either("private, pg_catalog, public", "public"))}`,
  });
});
