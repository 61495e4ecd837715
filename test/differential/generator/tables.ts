import { COMMANDS, type Command } from "../../../lib/core/types";
import { IN_CLAIMED_TEAM, IS_SIGNED_IN, ROW_FAMILIES, TEAM_CLAIM } from "./atoms";
import { type AppDraft, SEEDING } from "./draft";
import { allIdeas, anyIdea, atom, disguised, type Idea, isCaller, rowIdea, someRow } from "./ideas";
import {
  about,
  COLUMN_TYPES,
  COLUMNS,
  type ColumnName,
  DATA_COLUMNS,
  fill,
  type ModelBranch,
  type Table,
} from "./model";

/** A branch of a rule, with the means to say it again in the schema. */
export interface WrittenBranch extends ModelBranch {
  readonly idea: Idea;
}

export interface Design extends Table {
  readonly rules: Readonly<Record<Command, readonly WrittenBranch[]>>;
  /** What an update must satisfy on the pair of rows, which only a trigger can enforce. */
  readonly transition: { readonly before: Idea; readonly after: Idea } | null;
  readonly unless: Idea | null;
}

const DEFAULTS: readonly (readonly [ColumnName, string])[] = [
  ["user_id", "auth.uid()"],
  ["level", "'low'"],
  ["flag", "false"],
  ["team", "1"],
];

export function designTable(draft: AppDraft, name: string): Design {
  const { dice, tableNames } = draft;
  const earlier = tableNames.slice(0, tableNames.indexOf(name));
  const parent = earlier.length > 0 && dice.chance(35) ? dice.pick(earlier) : null;
  const notNull = DATA_COLUMNS.filter((column) => dice.chance(column === "user_id" ? 50 : 20));
  const defaults = Object.fromEntries(DEFAULTS.filter(() => dice.chance(40)));
  createTable(draft, name, parent, notNull, defaults);

  const { ownership, owner } = chooseOwnership(draft, name, earlier[0]);
  const word = (intent: string, sql: string, idea: Idea): WrittenBranch => ({ intent, sql, idea, isPlain: true });
  const signedIn = word("authenticated", "auth.role() = 'authenticated'", atom(draft, IS_SIGNED_IN, IS_SIGNED_IN[0]));
  const spelled = (idea: Idea): WrittenBranch => {
    const sql = idea("intent");
    return { intent: about(name, sql), sql, idea, isPlain: false };
  };
  const rule = (): WrittenBranch[] =>
    dice.weighted(
      [6, () => [owner]],
      [6, () => [spelled(anyIdea(draft, name))]],
      [5, () => [owner, spelled(anyIdea(draft, name))]],
      [2, () => [spelled(allIdeas(draft, isCaller(draft), anyIdea(draft, name, 1)))]],
      [1, () => [signedIn]],
      [2, () => [word("nobody", "false", () => "false")]],
    );
  const usual = rule();
  const variety = dice.pick([0, 30, 70]);
  const rules = Object.fromEntries(COMMANDS.map((command) => [command, dice.chance(variety) ? rule() : usual]));
  if (earlier.length === 0 && dice.chance(20)) rules.select = [word("public", "true", () => "true")];

  const transition = dice.chance(8) ? { before: anyIdea(draft, name, 1), after: rowIdea(draft) } : null;
  if (transition) {
    const sql = `(${about("old", transition.before("intent"))} and ${about("new", transition.after("intent"))})`;
    rules.update = [{ intent: sql, sql, idea: transition.before, isPlain: false }];
  }
  const column = dice.pick(["level", "level", "team", "flag", "user_id"] as const);
  const kind = column === "user_id" ? "fixed" : dice.pick(["locked", "fixed"] as const);
  const isProtected = dice.chance(25);
  const unless = isProtected && dice.chance(35) ? anyIdea(draft, name, 1) : null;
  return {
    name,
    parent,
    notNull,
    defaults,
    ownership,
    rules: rules as Design["rules"],
    transition,
    unless,
    protection: isProtected ? { kind, column, unless: unless?.("intent") ?? null } : null,
    visibleTo: dice.chance(6) ? dice.pick(["true", "auth.uid() is not null", "$.flag"]) : null,
  };
}

/** Any one of a rule's branches. */
export function ruleIdea(draft: AppDraft, rule: readonly WrittenBranch[]): Idea {
  return (place) => `(${rule.map(({ idea }) => disguised(draft, idea)(place)).join(" or ")})`;
}

function chooseOwnership(
  draft: AppDraft,
  name: string,
  members?: string,
): { ownership: string[]; owner: WrittenBranch } {
  const by = (tenant: ColumnName, identity: string, sql: string, idea: Idea) => ({
    ownership: [`tenant = ${tenant}`, `identity = ${identity}`],
    owner: { intent: "owner", sql, idea, isPlain: true },
  });
  const byClaim = () => {
    const idea = atom(draft, IN_CLAIMED_TEAM, IN_CLAIMED_TEAM[0]);
    return by("team", "jwt:app_metadata.team", `$.team = nullif(${TEAM_CLAIM}, '')::integer`, idea);
  };
  const byMembership = () => {
    const table = members ?? name;
    const sql = `exists (select from ${table} m where m.team = $.team and m.user_id = auth.uid())`;
    const idea = someRow(draft, { table, link: ["team", "team"], filter: isCaller(draft) });
    return by("team", `member:${table}(team, user_id)`, sql, idea);
  };
  return draft.dice.weighted(
    [7, () => by("user_id", "uid", "$.user_id = auth.uid()", isCaller(draft))],
    [1, byClaim],
    [members ? 4 : 1, byMembership],
  );
}

function createTable(
  draft: AppDraft,
  name: string,
  parent: string | null,
  notNull: readonly ColumnName[],
  defaults: Table["defaults"],
): void {
  const { dice } = draft;
  const columns = COLUMNS.map((column) => {
    const constraint = column === "id" ? " primary key" : notNull.includes(column) ? " not null" : "";
    return `${column} ${COLUMN_TYPES[column]}${constraint}${defaults[column] ? ` default ${defaults[column]}` : ""}`;
  });
  draft.add(`create table ${name} (\n  ${columns.join(",\n  ")}\n);`);
  const alter = `alter table ${name}`;
  if (dice.chance(98)) draft.add(`${alter} enable row level security;`);
  if (dice.chance(15)) draft.add(`${alter} add foreign key (user_id) references auth.users;`);
  if (parent) {
    const action = dice.pick(["cascade", "cascade", "set null", "set default", "no action"]);
    draft.add(`${alter} add foreign key (team) references ${parent} on delete ${action};`);
  }
  if (dice.chance(25)) {
    const key = dice.pick(["user_id", "team, user_id", "team"]);
    draft.add(`create unique index on ${name} (${key})${dice.maybe(30, " where flag")};`);
  }
  if (dice.chance(15)) {
    const test = () => fill(dice.pick(dice.pick(dice.pick(ROW_FAMILIES))), (column) => column);
    const check = `(${test()})${dice.maybe(50, ` or (${test()})`)}`;
    if (dice.chance(70)) draft.add(`${alter} add check (${check});`);
    else draft.add(`${alter} add check (${check}) not valid;`, `${alter} add check (${SEEDING} or ${check});`);
  }
}
