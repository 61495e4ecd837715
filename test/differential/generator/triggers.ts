import { type AppDraft, SEEDING } from "./draft";
import { type Idea, rowIdea } from "./ideas";
import { about, DATA_COLUMNS, type ModelProtection } from "./model";
import type { Design } from "./tables";

interface Trigger {
  /** Such as `before update of level`. */
  readonly event: string;
  readonly body: string;
  readonly when?: string;
  readonly perStatement?: boolean;
}

function addTrigger(draft: AppDraft, table: Design, { event, body, when, perStatement }: Trigger): void {
  const { dice } = draft;
  // Triggers fire in the order of their names.
  const name = draft.name(dice.pick(["a_trigger", "z_trigger"]));
  const rights = dice.chance(70) ? "definer" : "invoker";
  const disabled = draft.slips() && dice.chance(20) ? `\nalter table ${table.name} disable trigger ${name};` : "";
  const sql = (condition?: string) =>
    `create function ${name}() returns trigger language plpgsql security ${rights} as $$\n` +
    `begin\n  ${body}\n  return ${event.includes("delete") ? "old" : "new"};\nend $$;\n` +
    `create trigger ${name} ${event} on ${table.name} for each ${perStatement ? "statement" : "row"}` +
    `${condition ? ` when (${condition})` : ""} execute function ${name}();${disabled}`;
  draft.add(sql(when), sql(`not ${SEEDING}${when ? ` and (${when})` : ""}`));
}

/** Refuses a write whose rows break the rule. */
export function guardByTrigger(
  draft: AppDraft,
  table: Design,
  command: "insert" | "update" | "delete",
  rule: Idea,
): void {
  const { dice } = draft;
  const rows = { insert: ["new"], update: draft.slips() ? ["old"] : ["old", "new"], delete: ["old"] }[command];
  const timing = dice.chance(70) ? "before" : "after";
  const refusal = dice.chance(timing === "before" || draft.slips() ? 40 : 0) ? "return null" : "raise exception 'no'";
  const tests = rows.map((row) => {
    const condition = about(row, rule("code"));
    return `if ${draft.slips() ? `not ${condition}` : `${condition} is not true`} then ${refusal}; end if;`;
  });
  addTrigger(draft, table, { event: `${timing} ${command}`, body: tests.join("\n  ") });
}

/** Keeps a `locked` or `fixed` column as it is. */
export function protectByTrigger(draft: AppDraft, table: Design, { kind, column }: ModelProtection): void {
  const { dice } = draft;
  const exempting = (row: string, body: string) =>
    table.unless ? `if ${about(row, table.unless("code"))} then return new; end if;\n  ${body}` : body;
  const changed = `new.${column} ${draft.slips() ? "<>" : "is distinct from"} old.${column}`;
  const refusal = dice.pick(["raise exception 'no';", `new.${column} := old.${column};`, "return old;"]);
  const row = draft.slips() ? "new" : "old";
  const event = `before update${dice.maybe(30, ` of ${draft.slips() ? "tag" : column}`)}`;
  if (dice.chance(30)) addTrigger(draft, table, { event, when: changed, body: exempting(row, refusal) });
  else addTrigger(draft, table, { event, body: exempting(row, `if ${changed} then ${refusal} end if;`) });
  if (kind === "fixed" || draft.slips()) return;
  const initial = table.defaults[column] ?? "null";
  const value = draft.slips() ? `coalesce(new.${column}, ${initial})` : initial;
  addTrigger(draft, table, { event: "before insert", body: exempting("new", `new.${column} := ${value};`) });
}

/** Changes the row on its way in, before the policies' checks see it. */
export function addStampingTrigger(draft: AppDraft, table: Design): void {
  const { dice } = draft;
  const body = dice.pick([
    "new.user_id := auth.uid();",
    "new.user_id := coalesce(new.user_id, auth.uid());",
    "if new.flag then new.level := 'high'; end if;",
    "new.flag := new.level = 'high';",
    "if tg_op = 'UPDATE' then new.team := old.team; else new.team := 1; end if;",
  ]);
  addTrigger(draft, table, { event: `before ${dice.pick(["insert", "update", "insert or update"])}`, body });
}

/** Writes to another table. */
export function addWritingTrigger(draft: AppDraft, table: Design, other: Design): void {
  const { dice } = draft;
  const command = dice.pick(["insert", "insert", "update", "delete"] as const);
  const row = command === "delete" ? "old" : command === "insert" ? "new" : dice.pick(["old", "new"]);
  const guard = (name: "insert" | "update" | "delete") => {
    const { idea } = dice.pick(other.rules[name]);
    return about("t", dice.chance(75) ? idea("code") : "$.user_id = auth.uid()");
  };
  const perStatement = dice.chance(10);
  const link = perStatement ? "true" : dice.pick([`t.team = ${row}.team`, `t.user_id = ${row}.user_id`]);
  const column = dice.pick(DATA_COLUMNS);
  const copied = DATA_COLUMNS.map((name) => (name === "user_id" && dice.chance(50) ? "auth.uid()" : `${row}.${name}`));
  const body = dice.weighted(
    [
      perStatement ? 0 : 3,
      () =>
        `insert into ${other.name} (id, ${DATA_COLUMNS.join(", ")}) values (${row}.id + 10, ${copied.join(", ")})` +
        `${dice.maybe(40, " on conflict do nothing")};`,
    ],
    [
      3,
      () =>
        `update ${other.name} t set ${perStatement || dice.chance(50) ? "body = 'touched'" : `${column} = ${row}.${column}`}` +
        ` where ${link} and ${guard("update")};`,
    ],
    [2, () => `delete from ${other.name} t where ${link} and ${guard("delete")};`],
  );
  const when = !perStatement && dice.chance(25) ? about(row, rowIdea(draft)("code")) : undefined;
  addTrigger(draft, table, { event: `${dice.chance(75) ? "after" : "before"} ${command}`, body, when, perStatement });
}
