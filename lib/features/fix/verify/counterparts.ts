/** Oids differ between loads, so objects are matched by name. */

import type { FixSubject } from "../../../diagnose/findings/subject";
import { keyOf } from "../../../schema/catalog/keys";
import type { Policy, Relation, Routine } from "../../../schema/catalog/types";
import type { PolicyFault } from "../../../verify/checks/command-failure";
import { memoized } from "../../../verify/checks/memo";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { EntryPoint } from "../../../verify/routes/entry-points";

/** Finds, in the schema `to`, what has the same name as something in the schema `from`. */
export class Counterparts {
  private readonly objects: ReadonlyMap<string, Relation | Routine>;

  constructor(
    private readonly from: Analysis,
    private readonly to: Analysis,
  ) {
    const { catalog } = to.schema;
    this.objects = memoized(to, "fix by name", () => {
      const routines = [...catalog.routines.values()].filter(({ origin }) => origin !== "system");
      return new Map([...catalog.relations.values(), ...routines].map((object) => [keyOf(catalog, object), object]));
    });
  }

  of<T extends Relation | Routine>(object: T | null | undefined): T | null {
    return (object && (this.objects.get(keyOf(this.from.schema.catalog, object)) as T | undefined)) ?? null;
  }

  cell({ table: own, command }: Cell): Cell | null {
    const table = this.of(own);
    const intent = table && this.to.intent.tables.get(table.oid);
    return table && intent ? { table, command, intent } : null;
  }

  entry(entry: EntryPoint): EntryPoint | null {
    const object = this.of(entry.kind === "call" ? entry.routine : entry.relation);
    const commandOf = (step: EntryPoint): string => ("command" in step ? step.command : "");
    const isSame = (other: EntryPoint): boolean =>
      other.kind === entry.kind &&
      commandOf(other) === commandOf(entry) &&
      (other.kind === "call" ? other.routine : other.relation) === object;
    return this.to.routes.entries.find(isSame) ?? null;
  }

  private policy(policy: Policy | null): Policy | null {
    const table =
      policy && [...this.from.schema.catalog.relations.values()].find(({ policies }) => policies.includes(policy));
    return this.of(table)?.policies.find(({ name }) => name === policy?.name) ?? null;
  }

  private fault({ path, cause }: PolicyFault): PolicyFault | null {
    if (cause.kind === "helper") return null;
    const links = path.flatMap((link) => {
      const [table, policy] = [this.of(link.table), this.policy(link.policy)];
      return table && policy ? [{ table, policy }] : [];
    });
    const object = this.of(cause.kind === "function" ? cause.routine : cause.table);
    if (!object || links.length === 0) return null;
    return {
      path: links,
      cause:
        "parameters" in object
          ? { kind: "function", routine: object }
          : { kind: cause.kind === "cycle" ? "cycle" : "table", table: object },
    };
  }

  /** Translates a subject. Null if it refers to an object that the other schema lacks. */
  subject(subject: FixSubject): FixSubject | null {
    if (subject.kind !== "counterexample") {
      const cell = this.cell(subject.cell);
      if (subject.kind === "lockout") return cell && { ...subject, cell };
      const fault = this.fault(subject.failure.fault);
      return cell && fault && { ...subject, cell, failure: { ...subject.failure, fault } };
    }
    const { counterexample } = subject;
    const { escalation } = counterexample;
    const [cell, entry, first] = [
      this.cell(counterexample.cell),
      this.entry(counterexample.entry),
      escalation && this.entry(escalation.entry),
    ];
    if (!cell || !entry || (escalation && !first)) return null;
    const routine =
      counterexample.routine === null ? null : this.of(this.from.schema.catalog.routines.get(counterexample.routine));
    return {
      kind: "counterexample",
      counterexample: {
        ...counterexample,
        cell,
        entry,
        setup: counterexample.setup.flatMap((step) => this.entry(step) ?? []),
        routine: routine?.oid ?? null,
        policy: this.policy(counterexample.policy),
        escalation: escalation &&
          first && {
            ...escalation,
            entry: first,
            table: this.of(escalation.table),
            policy: this.policy(escalation.policy),
          },
      },
    };
  }
}
