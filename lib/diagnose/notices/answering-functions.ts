import type { Finding } from "../../core/types";
import { type IrNode, visitExprs } from "../../program/ir/walk";
import { baseType } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import type { EntryPoint } from "../../verify/routes/entry-points";
import { inputParameters } from "../../verify/routes/step";
import { bypassingReads } from "./bypassing";
import { merged } from "./notice";

/**
 * Yes/no functions and aggregates are outside a proof. One that reads protected rows and never looks at who is asking
 * answers about anyone.
 */
export function answeringFunctions(analysis: Analysis): Finding[] {
  const { catalog, program } = analysis.schema;
  const readsProtected = ({ effects }: EntryPoint): boolean =>
    [...effects.reads].some((oid) => {
      const table = catalog.relations.get(oid);
      return table?.rlsEnabled || table?.schema === "auth";
    });
  const knowsCaller = (entry: EntryPoint): boolean => {
    const sources = [...entry.effects.calls].map((oid) => catalog.routines.get(oid)?.source?.definition);
    return /current_setting|session_user/i.test(
      [...sources, entry.kind === "statement" && entry.relation.view?.sql].join(),
    );
  };
  const answers = (entry: EntryPoint): boolean => {
    if (entry.kind !== "call") return hasAggregate(program.relations.get(entry.relation.oid)?.view);
    const { routine, effects } = entry;
    if (effects.writes.size > 0) return false;
    if (baseType(catalog, routine.returnType).name === "bool") return inputParameters(routine).length > 0;
    return hasAggregate(program.bodies.get(routine.oid)?.statements);
  };
  const found = bypassingReads(analysis).filter(
    ({ entry }) => readsProtected(entry) && answers(entry) && !knowsCaller(entry),
  );
  return merged("answers-about-others", found, {
    one: (name) => `${name} answers questions about other people's data`,
    many: (count) => `${count} functions or views answer questions about other people's data`,
    why: "A yes, a no or a total gives away no row, so no verdict covers it, but callers can ask about anyone. If only policies use a function, move it to a schema that the API doesn't serve.",
  });
}

function hasAggregate(code: IrNode | null | undefined): boolean {
  let found = false;
  if (code)
    visitExprs(code, ({ kind }) => {
      found ||= kind === "aggregate";
    });
  return found;
}
