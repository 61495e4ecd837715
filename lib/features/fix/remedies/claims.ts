/** Remedies for access that depends on `user_metadata` or a request header, both of which the caller controls. */

import { quoteLiteral } from "../../../core/sql/quote";
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import { code, listed } from "../../../core/words";
import { parseName } from "../../../program/vocabulary/name";
import { namesAdministrator } from "../../../program/vocabulary/values";
import { callOf, nameOf } from "../../../schema/catalog/display-names";
import { appRoutines } from "../../../schema/catalog/lookup";
import type { Relation, Routine } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { isProfile } from "../../../verify/inferred/stranger";
import { type Conjunct, commandsOf, disjunctsOfClause, sidesOf } from "../disjuncts";
import type { Concession, Edit, Remedy } from "../remedy";

const CHOSEN = /user_metadata|raw_user_meta_data|request\.header/i;

/** Whether a metadata key is one that usually decides what a user may do. */
function decidesAccess(key: string): boolean {
  return namesAdministrator(key) || parseName(key).mentions("role", "type", "level", "plan", "employer");
}

function routinesBelow({ schema: { catalog, effects } }: Analysis, { expr }: Conjunct): Routine[] {
  return [...effects.of(expr).calls]
    .flatMap((oid) => catalog.routines.get(oid) ?? [])
    .filter(({ origin }) => origin === "app");
}

export function restsOnChosenValue(analysis: Analysis, part: Conjunct): boolean {
  return [part.sql, ...routinesBelow(analysis, part).map(({ source }) => source?.text ?? "")].some((sql) =>
    CHOSEN.test(sql),
  );
}

interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

function toAppMetadata(sql: string): Splice[] {
  return tokenize(sql).flatMap(({ start, end }) => {
    const old = sql.slice(start, end);
    const text = old
      .replace(/\buser_metadata\b/g, "app_metadata")
      .replace(/\braw_user_meta_data\b/i, "raw_app_meta_data");
    return text === old ? [] : [{ start, end, text }];
  });
}

function spliced(sql: string, splices: readonly Splice[]): string {
  return splices.reduceRight((result, { start, end, text }) => result.slice(0, start) + text + result.slice(end), sql);
}

export function onAppMetadata(sql: string): string {
  return spliced(sql, toAppMetadata(sql));
}

export const COPY_THE_CLAIM =
  "Access now follows `app_metadata`, which only the server can set. Copy the claim there for each user who should have it, or they lose their access.";

/**
 * Rewrites the cell's policies, and the functions that they call, to read `app_metadata`, which only the server can
 * set.
 */
export function* moveClaims(analysis: Analysis, { table, command }: Cell): Generator<Remedy> {
  const edits: Edit[] = [];
  for (const policy of table.policies.filter((each) => commandsOf(each).includes(command))) {
    for (const own of commandsOf(policy)) {
      for (const side of sidesOf(own)) {
        for (const [index, disjunct] of disjunctsOfClause(analysis, table, policy, side).entries()) {
          const moved = disjunct.map(({ sql }) => onAppMetadata(sql));
          if (moved.some((sql, at) => sql !== disjunct[at]?.sql))
            edits.push({
              kind: "clause",
              relation: table,
              policy,
              command: own,
              side,
              disjunct: index,
              becomes: [moved],
            });
          for (const routine of disjunct.flatMap((part) => routinesBelow(analysis, part)))
            edits.push(
              ...toAppMetadata(routine.source?.text ?? "").map(
                (splice): Edit => ({ kind: "splice", routine, ...splice }),
              ),
            );
        }
      }
    }
  }
  const places = new Set(
    edits.map((edit) => (edit.kind === "splice" ? callOf(edit.routine) : `the policies of ${nameOf(table)}`)),
  );
  const routines = new Set(edits.flatMap((edit) => (edit.kind === "splice" ? [edit.routine] : [])));
  const policies = new Set(edits.flatMap((edit) => (edit.kind === "clause" ? [edit.policy] : [])));
  yield {
    title: `Read the claim from app_metadata in ${listed([...places])}`,
    edits,
    concessions: [
      ...[...routines].map(
        (routine): Concession => ({ kind: "claim", routine, source: onAppMetadata(routine.source?.text ?? "") }),
      ),
      ...[...policies].map((policy): Concession => ({ kind: "policy-claim", relation: table, policy })),
    ],
    givesUp: [COPY_THE_CLAIM],
  };
}

/** One `new.raw_user_meta_data ->> 'key'` in a function's body. */
interface Reading {
  readonly routine: Routine;
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

function readingsIn(routine: Routine): Reading[] {
  const tokens = tokenize(routine.source?.text ?? "");
  return tokens.flatMap((token, at) => {
    if (!isIdentifier(token) || token.value !== "raw_user_meta_data" || !isSymbol(tokens[at + 1], "-")) return [];
    const key: Token | undefined = tokens.slice(at + 3, at + 5).find(({ kind }) => kind === "string");
    const first = isSymbol(tokens[at - 1], ".") ? tokens[at - 2] : token;
    return key && first ? [{ routine, key: key.value, start: first.start, end: key.end }] : [];
  });
}

/** Whether any function takes something like a role from the metadata that a new user sends. */
export function choosesRoleAtSignUp({ schema: { catalog } }: Analysis): boolean {
  return appRoutines(catalog)
    .filter(({ source }) => CHOSEN.test(source?.text ?? ""))
    .some((routine) =>
      readingsIn(routine).some(({ key }) => namesAdministrator(key) || parseName(key).mentions("role", "type")),
    );
}

/**
 * Remedies for a trigger on `auth.users` that stores user-chosen metadata. `barred` lists the values known to grant a
 * privilege.
 */
export function* distrustSignUp(
  analysis: Analysis,
  routine: Routine,
  table: Relation,
  columns: readonly string[],
  barred: readonly string[],
): Generator<Remedy> {
  const { catalog, program, effects } = analysis.schema;
  const bodies = [...program.relations].flatMap(([oid, { triggers }]) =>
    triggers.filter((_, index) => catalog.relations.get(oid)?.triggers[index]?.routine === routine.oid),
  );
  const below = bodies
    .flatMap(({ body }) => [...effects.of(body.statements).calls])
    .flatMap((oid) => catalog.routines.get(oid) ?? []);
  const all = [...new Set([routine, ...below])].filter(({ origin }) => origin === "app").flatMap(readingsIn);
  const named = all.filter(({ key }) => columns.includes(key));
  const likely = all.filter(({ key }) => columns.includes(key) || decidesAccess(key));
  const concessions: Concession[] = [{ kind: "route", covers: ({ kind }) => kind === "account" }];
  const rewriting = (readings: readonly Reading[], rewrite: (sql: string) => string): Edit[] =>
    readings.map(({ routine: own, start, end }) => ({
      kind: "splice",
      routine: own,
      start,
      end,
      text: rewrite(own.source?.text.slice(start, end) ?? ""),
    }));
  for (const readings of [named, likely, all].filter(({ length }) => length > 0)) {
    const keys = [...new Set(readings.map(({ key }) => key))];
    if (barred.length > 0 && readings !== all) {
      yield {
        title: `Stop new users from choosing to be ${listed(barred, 3)} in ${callOf(routine)}`,
        edits: rewriting(readings, (sql) =>
          sql.includes("->>") ? barred.reduce((inner, value) => `nullif(${inner}, ${quoteLiteral(value)})`, sql) : sql,
        ),
        givesUp: [
          `A sign-up that asks for ${listed(barred.map(code))} in ${listed(keys.map(code))} is treated as one that asks for nothing.`,
        ],
        concessions,
      };
    }
    yield {
      title: `Take ${listed(keys)} from app_metadata in ${callOf(routine)}`,
      edits: rewriting(readings, onAppMetadata),
      givesUp: [
        `Users can no longer choose ${listed(keys.map(code))} for ${code(nameOf(table))} through their \`user_metadata\`. The server must set it.`,
      ],
      concessions,
    };
  }
}

/** For a sign-up trigger that gives every new user a role, whatever they ask for. */
export function* grantNothingAtSignUp(routine: Routine, table: Relation, barred: readonly string[]): Generator<Remedy> {
  const tokens = routine.language === "plpgsql" ? tokenize(routine.source?.text ?? "") : [];
  const inserts = tokens.flatMap((token, at) => {
    const end = tokens.findIndex((other, index) => index > at && isSymbol(other, ";"));
    const statement = isWord(token, "insert") ? tokens.slice(at, end) : [];
    return statement.slice(2, 5).some(({ value }) => value === table.name) ? [statement] : [];
  });
  const isBarred = ({ kind, value }: Token): boolean => kind === "string" && barred.includes(value);
  const replaced = (first: Token | undefined, last: Token | undefined, text: string): Edit[] =>
    first && last ? [{ kind: "splice", routine, start: first.start, end: last.end, text }] : [];
  // A profile is needed whatever its role, and a row of a table of roles is nothing but the role.
  const edits = inserts
    .filter((statement) => statement.some(isBarred) || (barred.length === 0 && !isProfile(table)))
    .flatMap((statement) =>
      isProfile(table)
        ? statement.filter(isBarred).flatMap((token) => replaced(token, token, "default"))
        : replaced(statement[0], statement.at(-1), "null"),
    );
  yield {
    title: `Stop ${callOf(routine)} from giving every new user a role in ${nameOf(table)}`,
    isLastResort: true,
    edits,
    givesUp: [
      `New users no longer get their role in ${code(nameOf(table))} by signing up. An admin or the server must give it.`,
    ],
    concessions: [{ kind: "route", covers: ({ kind }) => kind === "account" }],
  };
}
