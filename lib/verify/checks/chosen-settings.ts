/** A setting that says who the caller is, and that the API lets them choose. */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import type { Expr } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { relationOf } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { OpaqueConstruct } from "../encode/context";
import { comesFromInput } from "../encode/origins";
import { settingValue } from "../encode/session";
import { same } from "../encode/value";
import { writersOf } from "../inferred/footholds";
import { strangerMaySatisfy } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import { preRequestRoutines } from "../routes/exposure";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { conditionsOf } from "./escalation";
import { memoized } from "./memo";
import { encodeSetup } from "./setup";
import type { Analysis, Cell } from "./types";

const SENT_BY_CALLER = /request\.(header|cookie)|user_metadata/;
/** A `set_config` that is not local, or a plain SET. Its value stays on the API's connection for later requests. */
const SETS_FOR_SESSION = /\bset_config\b[^;]*,\s*false\s*\)|\bset\s+(session\s+)?"?\w+\.\w+/i;

export function checkChosenSettings(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  const setters = memoized(analysis, "setters", () => settersOf(analysis));
  const code = setters.length > 0 ? trustingCode(analysis, cell) : "";
  for (const { routine, isPreRequest } of setters)
    for (const setting of analysis.schema.effects.ofRoutine(routine.oid).settings) {
      const key = `chooses ${setting} by ${routine.oid}`;
      if (!code.includes(`'${setting}'`)) continue;
      if (!memoized(analysis, key, () => ({ is: isChosen(analysis, routine, isPreRequest, setting) })).is) continue;
      const sets = isPreRequest
        ? `Before each request, ${routine.name}() may set ${setting} from what the caller sends or stores`
        : `${routine.name}() lets a caller set ${setting} for later requests on the same connection`;
      const explanation = `${sets}, and this table's policies trust that setting.`;
      const opaque: OpaqueConstruct = {
        what: "a chosen setting",
        location: routine.location,
        routine: null,
        explanation,
      };
      verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
      return;
    }
}

/** The functions whose settings another request sees. On plain Postgres, the app's server calls the lasting ones. */
function settersOf({ schema, routes }: Analysis): { routine: Routine; isPreRequest: boolean }[] {
  const preRequest = preRequestRoutines(schema.catalog);
  const lasting = routes.entries.flatMap((entry) => {
    if (schema.platform !== "supabase" || entry.kind !== "call" || entry.effects.settings.size === 0) return [];
    const { routine } = entry;
    return !schema.trusted.has(routine.oid) && SETS_FOR_SESSION.test(reachableCode(schema.catalog, routine))
      ? routine
      : [];
  });
  return [...new Set([...preRequest, ...lasting])].map((routine) => ({
    routine,
    isPreRequest: preRequest.includes(routine),
  }));
}

/** A proof against a declared rule holds for any value of a setting that the rule doesn't read. */
export function trustingCode({ schema: { catalog, effects, program } }: Analysis, cell: Cell): string {
  const { table, intent, command } = cell;
  const isDeclared = intent.rules[command].source === "declared";
  const texts = isDeclared
    ? conditionsOf(cell).map(({ sql }) => sql)
    : table.policies.flatMap(({ using, withCheck }) => [using?.sql, withCheck?.sql]);
  const exprs: (Expr | null)[] = isDeclared
    ? conditionsOf(cell).map(({ expr }) => expr)
    : must(program.relations.get(table.oid)).policies.flatMap(({ using, withCheck }) => [using, withCheck]);
  const named = exprs
    .flatMap((expr) => (expr ? effects.of(expr) : []))
    .flatMap(({ calls, reads }) => [
      ...[...calls].map((oid) => catalog.routines.get(oid)?.source?.definition),
      ...[...reads].map((oid) => catalog.relations.get(oid)?.view?.sql),
    ]);
  return [...texts, ...named].join().toLowerCase();
}

/** Whether a stranger can make the routine store their input in the setting: directly, or by way of a row that it reads. */
function isChosen(analysis: Analysis, routine: Routine, isPreRequest: boolean, setting: string): boolean {
  const { catalog, effects } = analysis.schema;
  const reached = effects.ofRoutine(routine.oid);
  if (isPreRequest && reached.reads.size === 0 && SENT_BY_CALLER.test(reachableCode(catalog, routine))) return true;
  if (!analysis.intent.callers.roles.includes(SIGNED_IN)) return false;
  const call: EntryPoint = { kind: "call", routine, roles: [SIGNED_IN], effects: reached };
  const sets = (writes: readonly EntryPoint[]): VerificationCondition => {
    const read = [...reached.reads].map((oid) => relationOf(catalog, oid));
    const context = newContext(analysis, SIGNED_IN, read);
    const { terms } = context;
    const { steps, succeeds } = encodeSetup(context, [...writes, call]);
    const value = must(steps.at(-1)).run.state.settings.get(setting);
    if (!value) return { context, formula: FALSE };
    const isNew = terms.not(same(context, value, settingValue(context, setting)));
    return {
      context,
      formula: terms.and(succeeds, isNew, comesFromInput(context, value.term), terms.not(value.isNull)),
    };
  };
  return [[], ...writersOf(analysis, reached.reads, SIGNED_IN).map((writer) => [writer])].some((writes) =>
    strangerMaySatisfy(() => sets(writes)),
  );
}
