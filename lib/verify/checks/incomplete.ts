import type { Command } from "../../core/types";
import type { EffectSummary } from "../../program/ir/types";
import type { Oid, Routine } from "../../schema/catalog/types";
import type { FailedStatement, Reach } from "../../schema/database/load";
import type { AnalyzedSchema } from "../encode/context";
import { TYPE } from "../encode/types";
import type { CellVerifier } from "./cell-verifier";

type Limited = Exclude<Reach, string>;

/** What a failed statement might have led to, through the views, functions, triggers and cascades that exist. */
interface Consequences {
  /** Tables whose rows might have been shown. No other table's proof depends on that. */
  readonly shown: ReadonlySet<Oid>;
  /** Tables whose rows might have been written. That matters to their own writes, and to every rule that reads them. */
  readonly written: ReadonlySet<Oid>;
  /** Tables and routines that might have been otherwise, which matters to every proof that rests on them. */
  readonly different: ReadonlySet<Oid>;
}

const WRITES = ["insert", "update", "delete"] as const;

/** Says which failed statement, if any, stands in the way of a cell's proof. */
export class Gaps {
  private readonly gaps: { readonly failure: FailedStatement; readonly leadsTo: Consequences | "everything" }[];

  constructor(schema: AnalyzedSchema, failures: readonly FailedStatement[]) {
    this.gaps = failures.flatMap((failure) => {
      const { affects } = failure;
      if (affects === "nothing") return [];
      return [{ failure, leadsTo: affects === "everything" ? affects : consequencesOf(schema, failure, affects) }];
    });
  }

  inTheWayOf({ cell, touched }: CellVerifier): FailedStatement | undefined {
    const own = cell.table.oid;
    const restsOn = (oids: ReadonlySet<Oid>): boolean => [...oids].some((oid) => oid !== own && touched.has(oid));
    const ruleReadsTables = /\bselect\b|[\w"]\s*\(/i.test(
      cell.intent.rules[cell.command].sql.replaceAll("auth.uid()", ""),
    );
    return this.gaps.find(({ failure: { affects }, leadsTo }) => {
      if (leadsTo === "everything" || typeof affects === "string") return true;
      const { shown, written, different } = leadsTo;
      if (restsOn(different) || (ruleReadsTables && (written.has(own) || restsOn(written)))) return true;
      if (!different.has(own)) return (cell.command === "select" ? shown : written).has(own);
      // A policy for one command leaves the table's other commands alone, unless code can lead from one to another.
      return !isForOthers(affects.commands, cell.command) || touched.size > 1 || cell.table.triggers.length > 0;
    })?.failure;
  }
}

function isForOthers(commands: readonly Command[] | undefined, command: Command): boolean {
  return commands !== undefined && !commands.includes(command) && !commands.includes("select");
}

function consequencesOf(
  schema: AnalyzedSchema,
  { kind }: FailedStatement,
  affects: Limited,
): Consequences | "everything" {
  const { catalog, program, effects } = schema;
  const routines = [...affects.routines]
    .flatMap((oid) => catalog.routines.get(oid) ?? [])
    .filter(({ origin }) => origin === "app");
  // The footprint has followed the text of the others, such as the function of a trigger that was never made.
  const isLowered = (routine: Routine): boolean =>
    routine.returnType !== TYPE.trigger && program.bodies.has(routine.oid);
  if (routines.some((routine) => !isLowered(routine) && !routine.source)) return "everything";
  // A policy opens no route. The proofs that follow an existing one already rest on its table.
  const opened =
    kind === "policy" || kind === "omission" ? [] : [...affects.written].filter((oid) => catalog.relations.has(oid));
  const below: EffectSummary[] = [
    ...routines.filter(isLowered).map(({ oid }) => effects.ofRoutine(oid)),
    ...opened.flatMap((oid) => WRITES.map((command) => effects.ofWrite(oid, command))),
  ];
  if (below.some(({ anything, setsSession }) => anything || setsSession)) return "everything";
  const family = (oids: ReadonlySet<Oid>): Oid[] => [...oids].flatMap((oid) => familyOf(schema, oid));
  return {
    shown: new Set([...family(affects.relations), ...below.flatMap(({ reads }) => [...reads])]),
    written: new Set([...family(affects.written), ...below.flatMap(({ writes }) => [...writes.keys()])]),
    different: new Set([...family(affects.altered), ...affects.changed]),
  };
}

/** The relation with all that share rows with it by partitioning or inheritance. */
function familyOf({ catalog }: AnalyzedSchema, oid: Oid): Oid[] {
  const found = new Set([oid]);
  for (const member of found) {
    const relation = catalog.relations.get(member);
    for (const relative of relation ? [...relation.parents, ...relation.children] : []) found.add(relative);
  }
  return [...found];
}
