/**
 * The encoding errs towards saying that a step works. That is the wrong way for the other schema, whose success is
 * what proves that nothing is new. So a run there counts only if it also escapes the failures that the encoding skips.
 */

import { loneOutput } from "../../program/ir/build";
import { mentionsOf } from "../../program/ir/mentions";
import type { Body, Expr, Query, Statement, Write } from "../../program/ir/types";
import { containsStatement, visitStatements } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { doubtOf } from "../encode/gaps";
import { callerScope } from "../encode/scope";
import type { Schema, World } from "../encode/world";
import type { Entry } from "../routes/entries";
import type { Joint } from "./joint";
import { meetsTheRest } from "./limits";
import { type Manner, type Message, type Sending, send } from "./send";

export interface OtherRun extends Sending {
  readonly world: World;
  /** It is sure to end without an error, if its casts succeed. */
  readonly succeeds: Term;
}

/** `watched` is the table of the other schema that the question is about. */
export function runOther(joint: Joint, entry: Entry, message: Message, manner: Manner, watched: Relation): OtherRun {
  const { terms, pair } = joint;
  const world = joint.anotherRun(watched);
  const sending = send(world, entry, message, manner);
  const { run, succeeds } = sending.action;
  const rest = run.effects.map((effect) => terms.implies(effect.guard, meetsTheRest(pair, world, effect)));
  const suspect = [...world.touched].find(
    (oid) =>
      world.catalog.routines.has(oid) &&
      (pair.isRedefined(oid) || !joint.touched.has(oid)) &&
      bodiesOf(world.schema, oid).some(({ statements }) => mayFailUnseen(world.schema, statements)),
  );
  const escapes = suspect === undefined ? TRUE : terms.not(failsUnseen(world, suspect));
  return { ...sending, world, succeeds: terms.and(succeeds, ...rest, escapes) };
}

function failsUnseen(world: World, routine: Oid): Term {
  const { location } = routineOf(world.catalog, routine);
  const scope = { ...callerScope(world), expanding: [routine] };
  return world.unlikely("fails", doubtOf({ what: "an error that may be raised", location }, scope));
}

function bodiesOf({ catalog, program }: Schema, routine: Oid): Body[] {
  const own = program.bodies.get(routine);
  if (own) return [own];
  return [...catalog.relations.values()].flatMap(({ oid, triggers }) =>
    triggers.flatMap((trigger, index) =>
      trigger.routine === routine ? (program.relations.get(oid)?.triggers[index]?.body ?? []) : [],
    ),
  );
}

/** Unread code may raise. So may a function that is called for each row of a query, whose errors are not followed. */
function mayFailUnseen(schema: Schema, statements: readonly Statement[]): boolean {
  const raises = (oid: Oid): boolean =>
    (["raise", "opaque"] as const).some((kind) =>
      containsStatement(schema.program.bodies.get(oid)?.statements ?? [], kind),
    );
  const isGuard = (oid: Oid): boolean => [...schema.reach.ofRoutine(oid).calls].some(raises);
  const suspects: Statement[] = [];
  visitStatements(statements, (statement) => {
    const code = "query" in statement ? statement.query : statement.kind === "write" ? statement.write : null;
    const isCalledForRows = (part: Expr | Query | Write): boolean => {
      const { reads, calls } = mentionsOf(schema.catalog, part);
      return reads.size > 0 && [...calls].some(isGuard);
    };
    const parts = code ? (argumentsOfLoneCall(code) ?? [code]) : [];
    if (statement.kind === "opaque" || code?.kind === "opaque" || parts.some(isCalledForRows)) suspects.push(statement);
  });
  return suspects.length > 0;
}

/** For `select f(…)`. That call is made once and followed, whatever rows its arguments read. */
function argumentsOfLoneCall(code: Query | Write): readonly Expr[] | null {
  const call = code.kind === "select" ? loneOutput(code) : null;
  return call?.kind === "call" ? call.args : null;
}
