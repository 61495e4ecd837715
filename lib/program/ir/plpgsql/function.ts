import { must } from "../../../core/unreachable";
import type { Routine } from "../../../schema/catalog/types";
import type { TriggerSite } from "../body";
import {
  BOOL_OID,
  constantExpr,
  INT4_OID,
  isInput,
  isOutput,
  NAME_OID,
  OID_OID,
  TEXT_ARRAY_OID,
  TEXT_OID,
  type VariableRef,
} from "../build";
import { opaqueExpr, withoutTypmod } from "../coerce";
import type { Compiler } from "../compiler";
import { FunctionFrame } from "../frame";
import { type Tokens, tokensOf } from "../tokens";
import type { Body, Expr } from "../types";
import { AssignmentLowering } from "./assignment";
import { ControlLowering } from "./control";
import { EmbeddedSql } from "./embedded";
import { parseFunction } from "./parser";
import { StatementLowering } from "./statement";
import type { FunctionSyntax, SqlCommand } from "./syntax";
import { propagateTemplates } from "./template-flow";
import type { SqlTemplates } from "./templates";
import { type Typed, Variables } from "./variables";

/** The state shared by the classes that lower one PL/pgSQL body. */
export interface PlpgsqlUnit {
  readonly frame: FunctionFrame;
  readonly variables: Variables;
  readonly embedded: EmbeddedSql;
  readonly assignments: AssignmentLowering;
  /** The OUT parameters. */
  readonly outputs: readonly Expr[];
  /** FOUND, if the body ever reads it. */
  readonly found: VariableRef | null;
}

export function lowerPlpgsql(compiler: Compiler, routine: Routine, text: string, site: TriggerSite | null): Body {
  const tokens = tokensOf(text);
  const syntax = parseFunction(tokens);
  const lower = (known: ReadonlyMap<SqlCommand, SqlTemplates>): Attempt =>
    lowerFunction(new FunctionFrame(compiler, routine, tokens, site), tokens, syntax, known);
  const { body, freeForm } = lower(new Map());
  if (freeForm.size === 0) return body;
  // Constant propagation needs the lowered body, so a body with unresolved EXECUTEs is lowered twice.
  const texts = propagateTemplates(
    compiler.context.catalog,
    body.statements,
    new Set(freeForm.keys()),
    must(body.special.found),
  );
  const known = new Map<SqlCommand, SqlTemplates>();
  for (const [text, command] of freeForm) {
    const found = texts.get(text);
    if (found) known.set(command, found);
  }
  return known.size === 0 ? body : lower(known).body;
}

interface Attempt {
  readonly body: Body;
  readonly freeForm: EmbeddedSql["freeForm"];
}

function lowerFunction(
  frame: FunctionFrame,
  tokens: Tokens,
  syntax: FunctionSyntax,
  known: ReadonlyMap<SqlCommand, SqlTemplates>,
): Attempt {
  const { routine, site } = frame;
  const variables = new Variables(frame);
  const conflict = syntax.conflict ?? routine.settings["plpgsql.variable_conflict"]?.toLowerCase() ?? "error";

  return variables.within(routine.name, () => {
    const declare = (name: string, type: number): Typed =>
      variables.define(name, { kind: "typed", storage: frame.newVariable(name, type), place: withoutTypmod(type) });
    // The inputs take the first slots, but `$n` counts the outputs too.
    const numbered = routine.parameters.map((parameter, index) => ({ ...parameter, number: `$${index + 1}` }));
    const ordered = [...numbered.filter(isInput), ...numbered.filter((parameter) => !isInput(parameter))];
    const slots = new Map(
      ordered.map((one) => [one, variables.define(one.number, declare(one.name ?? one.number, one.type))]),
    );
    const outputs = numbered.filter(isOutput).map((parameter) => must(slots.get(parameter)).storage);
    const rows = site && {
      new: declare("new", site.relation.rowType).storage.slot,
      old: declare("old", site.relation.rowType).storage.slot,
      operation: declare("tg_op", TEXT_OID).storage.slot,
    };
    for (const [name, value] of Object.entries(site ? triggerValues(frame, site) : {})) {
      variables.define(name, { kind: "fixed", value });
    }
    const found = declare("found", BOOL_OID).storage;
    const unit: PlpgsqlUnit = {
      frame,
      variables,
      embedded: new EmbeddedSql(frame, variables, conflict, known),
      assignments: new AssignmentLowering(frame, variables),
      outputs,
      found: tokens.some(({ kind, value }) => kind !== "string" && value === "found") ? found : null,
    };
    const simple = new StatementLowering(unit);
    const statements = new ControlLowering(unit, simple).steps([syntax.block]);
    const last = statements.at(-1)?.kind;
    if (last !== "return" && last !== "raise") statements.push(simple.end(tokens.at(-1)?.line ?? 0));
    const special = { found: found.slot, ...rows };
    const body = { variables: frame.variables, special, statements, mayNotCompile: frame.mayNotCompile };
    return { body, freeForm: unit.embedded.freeForm };
  });
}

function triggerValues(frame: FunctionFrame, { relation, trigger }: TriggerSite): Record<string, Expr> {
  // A row trigger on a partitioned table fires on the partition, under that one's name.
  const ofTable = (type: number, text: string): Expr =>
    relation.kind === "partitioned" && trigger.perRow
      ? opaqueExpr(frame.scope(0), type, "the name of a partition")
      : constantExpr(type, text);
  const args = trigger.args.map((arg) => `"${arg.replace(/["\\]/g, "\\$&")}"`);
  return {
    tg_name: constantExpr(NAME_OID, trigger.name),
    tg_when: constantExpr(TEXT_OID, trigger.timing === "instead" ? "INSTEAD OF" : trigger.timing.toUpperCase()),
    tg_level: constantExpr(TEXT_OID, trigger.perRow ? "ROW" : "STATEMENT"),
    tg_relid: ofTable(OID_OID, String(relation.oid)),
    tg_relname: ofTable(NAME_OID, relation.name),
    tg_table_name: ofTable(NAME_OID, relation.name),
    tg_table_schema: ofTable(NAME_OID, relation.schema),
    tg_nargs: constantExpr(INT4_OID, String(args.length)),
    tg_argv: constantExpr(TEXT_ARRAY_OID, args.length > 0 ? `[0:${args.length - 1}]={${args.join(",")}}` : null),
  };
}
