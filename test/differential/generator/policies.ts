import { COMMANDS, type Command } from "../../../lib/core/types";
import type { AppDraft } from "./draft";
import { anyIdea, disguised, type Idea } from "./ideas";
import { about, COLUMNS, type ColumnName, DATA_COLUMNS } from "./model";
import { addStatements, type Grants } from "./statements";
import { type Design, ruleIdea } from "./tables";
import { guardByTrigger, protectByTrigger } from "./triggers";

/** Enforces a table's rules, more or less, by policies, grants and triggers. */
export function enforce(draft: AppDraft, table: Design): void {
  const { dice } = draft;
  const { rules, protection } = table;
  const isUniform = COMMANDS.every((command) => rules[command] === rules.select);
  if (isUniform && dice.chance(60)) addPolicies(draft, table, "all", ruleIdea(draft, rules.select));
  else for (const command of COMMANDS) enforceCommand(draft, table, command);

  const grants: Grants = { insert: COLUMNS, update: COLUMNS };
  const withhold = (command: "select" | "insert" | "update", column: ColumnName): ColumnName[] => {
    const kept = COLUMNS.filter((other) => other !== column);
    // Revoking a column does nothing while the whole table is granted.
    if (draft.slips()) {
      draft.add(`revoke ${command} (${column}) on ${table.name} from anon, authenticated;`);
      return COLUMNS;
    }
    draft.add(
      `revoke ${command} on ${table.name} from anon, authenticated;\n` +
        `grant ${command} (${kept.join(", ")}) on ${table.name} to anon, authenticated;`,
    );
    return kept;
  };
  if (protection && dice.chance(50)) protectByTrigger(draft, table, protection);
  else if (protection || dice.chance(25)) {
    const column = protection?.column ?? dice.pick(["team", "user_id", "level", ...DATA_COLUMNS] as const);
    grants.update = withhold("update", column);
    if (protection?.kind === "locked" || dice.chance(20)) grants.insert = withhold("insert", column);
  }
  if (table.visibleTo) {
    const { visibleTo } = table;
    addPolicies(draft, table, "select", () => visibleTo);
    withhold("select", "body");
  }
  if (dice.chance(10)) draft.add(`revoke ${dice.pick(["all", ...COMMANDS])} on ${table.name} from anon;`);
  addStatements(draft, table, null, grants);
}

function enforceCommand(draft: AppDraft, table: Design, command: Command): void {
  const { dice } = draft;
  const rule = table.rules[command];
  if (command === "update" && table.transition) {
    const { before, after } = table.transition;
    addPolicy(draft, table, command, "", before, after);
  } else if (command !== "select" && dice.chance(8)) {
    addPolicy(draft, table, command, "", () => "true");
    guardByTrigger(draft, table, command, ruleIdea(draft, rule));
  } else if (rule.length > 1 && dice.chance(50)) {
    for (const { idea } of rule) addPolicies(draft, table, command, disguised(draft, idea));
  } else if (dice.chance(95)) addPolicies(draft, table, command, ruleIdea(draft, rule));
}

function addPolicies(draft: AppDraft, table: Design, command: Command | "all", idea: Idea): void {
  const { dice } = draft;
  const anything = dice.chance(50) ? () => "true" : anyIdea(draft, table.name, 1);
  dice.weighted(
    [16, () => addPolicy(draft, table, command, "", idea)],
    [
      3,
      () => {
        addPolicy(draft, table, command, "", anything);
        addPolicy(draft, table, dice.chance(80) ? command : "all", " as restrictive", idea);
      },
    ],
    [
      1,
      () => {
        addPolicy(draft, table, command, "", idea);
        addPolicy(draft, table, command, " as restrictive", anything);
      },
    ],
  );
}

function addPolicy(
  draft: AppDraft,
  { name }: Design,
  command: Command | "all",
  kind: "" | " as restrictive",
  using: Idea,
  check: Idea = using,
): void {
  const { dice } = draft;
  const clause = (keyword: string, idea: Idea): string => {
    const isOpen = draft.slips() && dice.chance(20);
    return `\n  ${keyword} (${isOpen ? "true" : about(name, idea({ policyOn: name }))})`;
  };
  const usual = ["", "", " to anon, authenticated", kind ? " to public" : " to authenticated"];
  const roles = dice.pick(draft.slips() ? [" to authenticated", " to anon", " to service_role"] : usual);
  const mayHaveBoth = command === "update" || command === "all";
  const hasUsing = command !== "insert" && !(mayHaveBoth && dice.chance(3));
  const hasCheck = command === "insert" || (mayHaveBoth && (!hasUsing || check !== using || dice.chance(50)));
  const clauses = `${hasUsing ? clause("using", using) : ""}${hasCheck ? clause("with check", check) : ""}`;
  draft.add(`create policy ${draft.name("policy")} on ${name}${kind} for ${command}${roles}${clauses};`);
}
