import { must } from "../../../core/unreachable";
import type { Routine } from "../../../schema/catalog/types";
import type { Firing } from "../body";
import { BOOL, constant, INT4, isInput, isOutput, NAME, OID, type Storage, TEXT, TEXT_ARRAY } from "../build";
import { plain, unknownValue } from "../coerce";
import type { Compiler } from "../compiler";
import { Frame } from "../frame";
import { type Tokens, tokensOf } from "../tokens";
import type { Body, Expr } from "../types";
import { Control } from "./control";
import { Embedded } from "./embedded";
import { parseFunction } from "./parser";
import { Simple } from "./simple";
import { Storing } from "./storing";
import type { Command, FunctionSyntax } from "./syntax";
import { followTexts } from "./text-flow";
import type { Texts } from "./texts";
import { type Typed, Variables } from "./variables";

/** The state shared by the classes that lower one PL/pgSQL body. */
export interface Unit {
  readonly frame: Frame;
  readonly variables: Variables;
  readonly embedded: Embedded;
  readonly storing: Storing;
  /** The OUT parameters. */
  readonly outputs: readonly Expr[];
  /** FOUND, if the body ever reads it. */
  readonly found: Storage | null;
}

export function lowerPlpgsql(compiler: Compiler, routine: Routine, text: string, firing: Firing | null): Body {
  const tokens = tokensOf(text);
  const syntax = parseFunction(tokens);
  const lower = (known: ReadonlyMap<Command, Texts>): Attempt =>
    lowerFunction(new Frame(compiler, routine, tokens, firing), tokens, syntax, known);
  const { body, freeForm } = lower(new Map());
  if (freeForm.size === 0) return body;
  // Constant propagation needs the lowered body, so a body with unresolved EXECUTEs is lowered twice.
  const texts = followTexts(
    compiler.context.catalog,
    body.statements,
    new Set(freeForm.keys()),
    must(body.special.found),
  );
  const known = new Map<Command, Texts>();
  for (const [text, command] of freeForm) {
    const found = texts.get(text);
    if (found) known.set(command, found);
  }
  return known.size === 0 ? body : lower(known).body;
}

interface Attempt {
  readonly body: Body;
  readonly freeForm: Embedded["freeForm"];
}

function lowerFunction(
  frame: Frame,
  tokens: Tokens,
  syntax: FunctionSyntax,
  known: ReadonlyMap<Command, Texts>,
): Attempt {
  const { routine, firing } = frame;
  const variables = new Variables(frame);
  const conflict = syntax.conflict ?? routine.settings["plpgsql.variable_conflict"]?.toLowerCase() ?? "error";

  return variables.within(routine.name, () => {
    const declare = (name: string, type: number): Typed =>
      variables.define(name, { kind: "typed", storage: frame.newVariable(name, type), place: plain(type) });
    // The inputs take the first slots, but `$n` counts the outputs too.
    const numbered = routine.parameters.map((parameter, index) => ({ ...parameter, number: `$${index + 1}` }));
    const ordered = [...numbered.filter(isInput), ...numbered.filter((parameter) => !isInput(parameter))];
    const slots = new Map(
      ordered.map((one) => [one, variables.define(one.number, declare(one.name ?? one.number, one.type))]),
    );
    const outputs = numbered.filter(isOutput).map((parameter) => must(slots.get(parameter)).storage);
    const rows = firing && {
      new: declare("new", firing.relation.rowType).storage.slot,
      old: declare("old", firing.relation.rowType).storage.slot,
      operation: declare("tg_op", TEXT).storage.slot,
    };
    for (const [name, value] of Object.entries(firing ? triggerValues(frame, firing) : {})) {
      variables.define(name, { kind: "fixed", value });
    }
    const found = declare("found", BOOL).storage;
    const unit: Unit = {
      frame,
      variables,
      embedded: new Embedded(frame, variables, conflict, known),
      storing: new Storing(frame, variables),
      outputs,
      found: tokens.some(({ kind, value }) => kind !== "string" && value === "found") ? found : null,
    };
    const simple = new Simple(unit);
    const statements = new Control(unit, simple).steps([syntax.block]);
    const last = statements.at(-1)?.kind;
    if (last !== "return" && last !== "raise") statements.push(simple.end(tokens.at(-1)?.line ?? 0));
    const body = { variables: frame.variables, special: { found: found.slot, ...rows }, statements };
    return { body, freeForm: unit.embedded.freeForm };
  });
}

function triggerValues(frame: Frame, { relation, trigger }: Firing): Record<string, Expr> {
  // A row trigger on a partitioned table fires on the partition, under that one's name.
  const ofTable = (type: number, text: string): Expr =>
    relation.kind === "partitioned" && trigger.perRow
      ? unknownValue(frame.scope(0), type, "the name of a partition")
      : constant(type, text);
  const args = trigger.args.map((arg) => `"${arg.replace(/["\\]/g, "\\$&")}"`);
  return {
    tg_name: constant(NAME, trigger.name),
    tg_when: constant(TEXT, trigger.timing === "instead" ? "INSTEAD OF" : trigger.timing.toUpperCase()),
    tg_level: constant(TEXT, trigger.perRow ? "ROW" : "STATEMENT"),
    tg_relid: ofTable(OID, String(relation.oid)),
    tg_relname: ofTable(NAME, relation.name),
    tg_table_name: ofTable(NAME, relation.name),
    tg_table_schema: ofTable(NAME, relation.schema),
    tg_nargs: constant(INT4, String(args.length)),
    tg_argv: constant(TEXT_ARRAY, args.length > 0 ? `[0:${args.length - 1}]={${args.join(",")}}` : null),
  };
}
