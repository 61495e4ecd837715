import type { Catalog, Relation, Routine, Trigger } from "../../schema/catalog/types";
import { BOOL_OID, constantExpr, isInput, JSONB_OID, selectQuery, TEXT_OID } from "./build";
import type { Compiler } from "./compiler";
import { NOTHING, SummaryBuilder } from "./effect-summary";
import { isAppSetting, isIdentitySetting } from "./hazards";
import { nth, reasonOf, Unsupported } from "./node-tree";
import { lowerPlpgsql } from "./plpgsql/function";
import { lowerSqlFunction } from "./sql-function";
import type { Body, EffectSummary, Expr, Statement } from "./types";
import { unloweredEffects } from "./unlowered-effects";

/** The trigger that a trigger function is compiled for. */
export interface TriggerSite {
  readonly relation: Relation;
  readonly trigger: Trigger;
}

export function lowerBody(compiler: Compiler, routine: Routine, site: TriggerSite | null): Body {
  try {
    const body = lowerByLanguage(compiler, routine, site);
    const names = sessionSettingsOf(routine);
    if (names.length === 0) return body;
    const summary = setClauseEffects(routine);
    const gap = { what: `SET ${names.join(", ")}`, location: routine.location, summary, inputs: [] };
    return { ...body, statements: [{ kind: "opaque", gap, assigns: [], returns: false }, ...body.statements] };
  } catch (error) {
    const what = error instanceof RangeError ? "very deeply nested code" : reasonOf(error);
    return opaqueBody(routine, site, what, unloweredEffects(compiler.context.catalog, routine));
  }
}

const sessionSettingsOf = ({ settings }: Routine): string[] =>
  Object.keys(settings).filter((name) => isIdentitySetting(name) || isAppSetting(name));

function setClauseEffects(routine: Routine): EffectSummary {
  const summary = new SummaryBuilder();
  for (const name of sessionSettingsOf(routine)) summary.set(name);
  // Postgres restores these settings when the function returns.
  summary.setsIdentity = false;
  return summary;
}

function lowerByLanguage(compiler: Compiler, routine: Routine, site: TriggerSite | null): Body {
  if (site && (routine.origin === "system" || routine.standIn)) return builtinTrigger(routine, site);
  const send =
    routine.origin === "platform" && routine.name === "broadcast_changes" && realtimeSend(compiler.context.catalog);
  if (send) return broadcastChanges(routine, send);
  if (routine.source && routine.language === "sql") return lowerSqlFunction(compiler, routine, routine.source);
  if (routine.source && routine.language === "plpgsql")
    return lowerPlpgsql(compiler, routine, routine.source.text, site);
  throw new Unsupported(routine.kind === "aggregate" ? "a custom aggregate" : `a function in ${routine.language}`);
}

function bodySignature(routine: Routine, site: TriggerSite | null): Omit<Body, "statements"> {
  if (!site) {
    const inputs = routine.parameters.filter(isInput);
    return { variables: inputs.map(({ name, type }, index) => ({ name: name ?? `$${index + 1}`, type })), special: {} };
  }
  const type = site.relation.rowType;
  const variables = [
    { name: "new", type },
    { name: "old", type },
    { name: "tg_op", type: TEXT_OID },
  ];
  return { variables, special: { new: 0, old: 1, operation: 2 } };
}

export function opaqueBody(routine: Routine, site: TriggerSite | null, what: string, effects: EffectSummary): Body {
  const signature = bodySignature(routine, site);
  const summary = new SummaryBuilder().add(effects).add(setClauseEffects(routine));
  // A trigger may have transition tables.
  if (site) summary.reads.add(site.relation.oid);
  const inputs = signature.variables.map(({ type }, slot): Expr => ({ kind: "variable", type, slot }));
  const gap = { what, location: routine.location, summary, inputs };
  return { ...signature, statements: [{ kind: "opaque", gap, assigns: inputs.map((_, slot) => slot), returns: true }] };
}

/**
 * For each built-in trigger function, which arguments name the columns that it fills. These functions have no other
 * effect.
 */
const FILLS: Readonly<Record<string, (position: number) => boolean>> = {
  moddatetime: (position) => position === 0,
  insert_username: (position) => position === 0,
  tsvector_update_trigger: (position) => position === 0,
  tsvector_update_trigger_column: (position) => position === 0,
  autoinc: (position) => position % 2 === 0,
  suppress_redundant_updates_trigger: () => false,
  triggered_change_notification: () => false,
  // A database webhook. It sends the row to a URL, and changes nothing that a caller can read.
  http_request: () => false,
};

function builtinTrigger(routine: Routine, site: TriggerSite): Body {
  const { relation, trigger } = site;
  const fills = FILLS[routine.name];
  if (!fills) throw new Unsupported(`the trigger function ${routine.name}`);
  const row: Expr = { kind: "variable", type: relation.rowType, slot: 0 };
  const gap = { what: `a call of ${routine.name}`, location: trigger.location, summary: NOTHING, inputs: [row] };
  const names = trigger.args.filter((_, position) => fills(position));
  const statements = relation.columns.flatMap(({ name, type }, field): Statement[] =>
    names.includes(name) ? [{ kind: "assign", target: { slot: 0, field }, value: { kind: "opaque", type, gap } }] : [],
  );
  if (routine.name === "suppress_redundant_updates_trigger") {
    const skip: Statement = { kind: "return", value: constantExpr(relation.rowType, null) };
    statements.push({
      kind: "if",
      condition: { kind: "opaque", type: BOOL_OID, gap },
      consequent: [skip],
      alternative: [],
    });
  }
  return { ...bodySignature(routine, site), statements: [...statements, { kind: "return", value: row }] };
}

function realtimeSend({ routines }: Catalog): Routine | undefined {
  return [...routines.values()].find(
    ({ origin, schema, name }) => origin === "platform" && schema === "realtime" && name === "send",
  );
}

/** `realtime.broadcast_changes` takes records of any type, so its body can't be compiled. It sends them on a private topic. */
function broadcastChanges(routine: Routine, send: Routine): Body {
  const signature = bodySignature(routine, null);
  const inputs = signature.variables.map(({ type }, slot): Expr => ({ kind: "variable", type, slot }));
  const gap = { what: "the payload of a broadcast", location: null, summary: NOTHING, inputs: inputs.slice(2) };
  const call: Expr = {
    kind: "call",
    type: send.returnType,
    routine: send.oid,
    args: [{ kind: "opaque", type: JSONB_OID, gap }, nth(inputs, 1), nth(inputs, 0), constantExpr(BOOL_OID, "t")],
    operator: null,
    cast: false,
    collation: 0,
  };
  return {
    ...signature,
    statements: [
      { kind: "select", query: selectQuery([call]), into: null, strict: false },
      { kind: "return", value: null },
    ],
  };
}
