/** Builds allowed and denied test cases for one table, and lists the cases that every coverage level starts with. */

import type { Command } from "../../../core/types";
import { capitalised } from "../../../core/words";
import { describeEntry } from "../../../diagnose/findings/paths";
import { describeCaller, rowsNoun, VERBS } from "../../../diagnose/findings/words";
import type { TableIntent } from "../../../program/intent/types";
import type { Relation } from "../../../schema/catalog/types";
import { TRUE } from "../../../smt/factory";
import type { Term } from "../../../smt/types";
import { twoSteps } from "../../../verify/checks/escalation";
import { oneStep } from "../../../verify/checks/one-step";
import { chainOf } from "../../../verify/checks/setup";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import { isDirect } from "../../../verify/routes/entry-points";
import { type SymbolicStatement, statementCondition, withValues } from "./conditions";
import type { BuiltTest, Label, TestBuilder } from "./test-builder";

/** A lazy attempt to build one case. It runs only if more tests are wanted. */
export type CaseCandidate = () => Promise<BuiltTest | null>;

export interface Situation {
  readonly command: Command;
  readonly name: string;
  /** Ends the description, as in "… when `status` is NULL". */
  readonly when?: string;
  /** Takes the place of "can read notes" and the like. */
  readonly access?: string;
  readonly role?: string;
  readonly priority?: Label["priority"];
  readonly want?: (scene: SymbolicStatement) => Term;
}

export class Cases {
  readonly analysis: Analysis;
  /** The role of the app's users, and then the others. */
  readonly roles: readonly string[];
  /** The commands that have a leak which no API request can reproduce. */
  readonly untestedLeaks: Command[] = [];
  private readonly made = new Map<string, Promise<BuiltTest | null>>();

  constructor(
    readonly builder: TestBuilder,
    readonly table: Relation,
    readonly intent: TableIntent,
  ) {
    this.analysis = builder.analysis;
    this.roles = this.analysis.intent.callers.roles.toSorted((a, b) => Number(a === "anon") - Number(b === "anon"));
  }

  cell(command: Command): Cell {
    return { table: this.table, command, intent: this.intent };
  }

  label(situation: Situation, role: string, isAllowed: boolean): Label {
    const { command, name, when, access, priority = isAllowed ? "medium" : "high" } = situation;
    const rows = rowsNoun(this.table, command);
    const said = access ?? `${VERBS[command]} ${rows}`;
    const description = `${capitalised(describeCaller(role))} ${isAllowed ? "can" : "can't"} ${said}${when ? ` ${when}` : ""}`;
    return {
      cell: this.cell(command),
      name: `${isAllowed ? "allowed" : "denied"}: ${name} as ${role}`,
      description,
      priority,
    };
  }

  /**
   * A case that the intent and the schema both allow. With `orLockout`, it falls back to one that only the intent
   * allows.
   */
  allowed(situation: Situation, orLockout = false): Promise<BuiltTest | null> {
    const { command, want = () => TRUE } = situation;
    const roles = situation.role ? [situation.role] : this.roles;
    const isWanted = (scene: SymbolicStatement): Term =>
      scene.context.terms.and(scene.permits(this.intent.rules[command]), scene.isRespectful, want(scene));
    return this.once(situation, "allowed", async () => {
      for (const binding of orLockout ? (["schema", "triggers"] as const) : (["schema"] as const)) {
        for (const role of roles) {
          const made = await this.builder.solve(
            () => statementCondition(this.analysis, this.cell(command), role, binding, isWanted),
            (draft) => this.builder.allowed(this.label(situation, role, true), draft, binding === "triggers"),
          );
          if (made) return made;
        }
      }
      return null;
    });
  }

  /** A case that the intent denies. `want` must imply that denial, and defaults to the rule not being TRUE. */
  denied(situation: Situation): Promise<BuiltTest | null> {
    const { command, want = (scene) => this.isDenied(scene) } = situation;
    return this.once(situation, "denied", async () => {
      for (const role of situation.role ? [situation.role] : this.roles) {
        const made = await this.builder.solve(
          () => statementCondition(this.analysis, this.cell(command), role, "nothing", want),
          (draft) => this.builder.denied(this.label(situation, role, false), draft),
        );
        if (made) return made;
      }
      return null;
    });
  }

  isDenied(scene: SymbolicStatement): Term {
    return scene.context.terms.not(scene.permits(this.intent.rules[scene.cell.command]));
  }

  plainlyAllowed(command: Command): Promise<BuiltTest | null> {
    const { text } = this.intent.rules[command];
    const when =
      text === "owner"
        ? "that are theirs"
        : ["public", "authenticated"].includes(text)
          ? undefined
          : "as the rule permits";
    return this.allowed({ command, name: "plain", when, priority: "high" }, true);
  }

  /** A denied case for a caller who owns neither the existing row nor the new one. */
  plainlyDenied(command: Command, role?: string): Promise<BuiltTest | null> {
    const rule = this.intent.rules[command];
    const when =
      rule.text === "owner" && role !== "anon"
        ? "that aren't theirs"
        : rule.sql === "false" || role === "anon"
          ? undefined
          : "against the rule";
    const want = (scene: SymbolicStatement): Term => {
      const { context, old, row } = scene;
      const owners = this.intent.ownership?.columns ?? [];
      if (old && row)
        context.preferGlobally("explained", () => context.terms.not(context.terms.or(...owners.map(scene.sets))));
      return context.terms.and(this.isDenied(scene), command === "select" ? withValues(scene) : TRUE);
    };
    return this.denied({ command, name: "plain", when, role, want });
  }

  /** The attack that the check finds on a cell, if a request to the API can make it. */
  leak(command: Command): Promise<BuiltTest | null> {
    return this.once({ command, name: "leak" }, "denied", async () => {
      const { fault } = await this.builder.verifierOf(this.cell(command));
      const made = fault && (await this.attack(fault));
      if (fault && !made) this.untestedLeaks.push(command);
      return made;
    });
  }

  /** A denied case that has been asked for before. */
  async known(command: Command, name: string): Promise<BuiltTest | null> {
    return this.made.get(JSON.stringify([command, name, undefined, "denied"])) ?? null;
  }

  private async attack({ cell, entry, setup, escalation, role }: Counterexample): Promise<BuiltTest | null> {
    const { analysis, builder } = this;
    const isPlain = setup.length === 0 && isDirect(analysis.schema, entry, cell.table, cell.command);
    const way = escalation
      ? `after ${describeEntry(escalation.entry)}`
      : isPlain
        ? "by the leak that the check found"
        : `through ${describeEntry(entry)}`;
    const label = this.label({ command: cell.command, name: "leak", when: way }, role, false);
    const chain = chainOf(setup, escalation);
    const turnsRule = escalation && !escalation.privilege && escalation.position === setup.length - 1;
    const questions = [
      ...(turnsRule
        ? [() => twoSteps(analysis, cell, escalation.entry, entry, role, { steps: setup.slice(0, -1), blamed: null })]
        : []),
      () => oneStep(analysis, cell, entry, role, { setup: chain }),
    ];
    for (const question of questions) {
      const found = await builder.solve(question, async (draft) => {
        const made = await (isPlain ? builder.denied(label, draft) : builder.indirect(label, draft, true));
        return made && (await builder.observe(made.test)).problem !== "" ? made : null;
      });
      if (found) return found;
    }
    return null;
  }

  private once({ command, name, role }: Situation, kind: string, make: CaseCandidate): Promise<BuiltTest | null> {
    const key = JSON.stringify([command, name, role, kind]);
    const made = this.made.get(key) ?? make();
    this.made.set(key, made);
    return made;
  }
}

/**
 * An allowed and a denied case for each command. If the command leaks, the leak is the denied case, so even the
 * smallest suite fails.
 */
export function* bothWays(cases: Cases, commands: readonly Command[]): Generator<CaseCandidate> {
  for (const command of commands) {
    yield () => cases.plainlyAllowed(command);
    yield async () => (await cases.leak(command)) ?? cases.plainlyDenied(command);
  }
}
