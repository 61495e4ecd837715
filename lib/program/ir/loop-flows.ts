import { getOrCreate } from "../../core/collections";
import type { Into, Slot, Statement } from "./types";
import { assignedSlots, blocksOf, slotsOf, variablesUsed, visitStatements } from "./walk";

/** How values pass from one iteration of a loop to the next, through its variables. */
export interface LoopFlows {
  /** The variables that the loop assigns, and that an iteration may read before it assigns them. */
  readonly carried: ReadonlySet<Slot>;
  /** The carried variables whose values may reach a variable in a later iteration. */
  readonly sourcesOf: (slot: Slot) => readonly Slot[];
}

export function loopFlows({ over, body }: Extract<Statement, { kind: "loop" }>): LoopFlows {
  const assigned = assignedSlots(body);
  const liveIn = new Set<Slot>();
  collectLiveIn(body, new Set(wholeTargets(over?.into ?? null)), liveIn);
  const carried = new Set([...liveIn].filter((slot) => assigned.has(slot)));

  const inputs = new Map<Slot, Slot[]>();
  visitStatements(body, (statement) => {
    const own = withoutBlocks(statement);
    for (const slot of assignedSlots([own])) getOrCreate(inputs, slot, () => []).push(...variablesUsed([own]));
  });
  const sourcesOf = (slot: Slot): Slot[] => {
    const reached = new Set([slot]);
    for (const next of reached) for (const input of inputs.get(next) ?? []) reached.add(input);
    return [...reached].filter((source) => carried.has(source));
  };
  return { carried, sourcesOf };
}

/** Adds to `liveIn` the variables that the statements may read while they are not yet among `written`. */
function collectLiveIn(statements: readonly Statement[], written: Set<Slot>, liveIn: Set<Slot>): void {
  for (const statement of statements) {
    for (const slot of variablesUsed([withoutBlocks(statement)])) if (!written.has(slot)) liveIn.add(slot);
    const filled = statement.kind === "loop" ? wholeTargets(statement.over?.into ?? null) : [];
    // A nested block may not run, so its assignments count only within it.
    for (const block of blocksOf(statement)) collectLiveIn(block, new Set([...written, ...filled]), liveIn);
    if (statement.kind === "assign" && statement.target.field === null) written.add(statement.target.slot);
    if ("into" in statement) for (const slot of wholeTargets(statement.into)) written.add(slot);
  }
}

function wholeTargets(into: Into | null): Slot[] {
  return into?.kind === "each"
    ? into.targets.flatMap(({ slot, field }) => (field === null ? slot : []))
    : slotsOf(into);
}

function withoutBlocks(statement: Statement): Statement {
  if (statement.kind === "if") return { ...statement, consequent: [], alternative: [] };
  if (statement.kind === "try") return { ...statement, body: [], handlers: [] };
  return statement.kind === "loop" ? { ...statement, body: [] } : statement;
}
