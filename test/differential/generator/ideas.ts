import { CALLER_FAMILIES, type ConditionFamily, IS_CALLER, LEVEL, ROW_FAMILIES } from "./atoms";
import type { AppDraft } from "./draft";
import { defineHelper, inHelper, type Rights } from "./helpers";
import { about, type ColumnName, type Template } from "./model";

/** Where a condition is written: in the intent, in a table's policy, or in other code of the schema. */
export type Place = "intent" | "code" | { readonly policyOn: string };

/** A condition. Each call spells it anew: faithfully in the intent, and elsewhere now and then as a near miss. */
export type Idea = (place: Place) => Template;

function slipsAt(draft: AppDraft, place: Place): boolean {
  return place !== "intent" && draft.slips();
}

export function atom(draft: AppDraft, family: ConditionFamily, group = draft.dice.pick(family)): Idea {
  const { dice } = draft;
  const usual = dice.pick(group);
  return (place) =>
    `(${slipsAt(draft, place) ? dice.pick(dice.pick(family)) : dice.chance(50) ? usual : dice.pick(group)})`;
}

export function isCaller(draft: AppDraft): Idea {
  return atom(draft, IS_CALLER, IS_CALLER[0]);
}

export function rowIdea(draft: AppDraft): Idea {
  return atom(draft, draft.dice.pick(ROW_FAMILIES));
}

export function allIdeas(draft: AppDraft, ...ideas: readonly Idea[]): Idea {
  return (place) => {
    const kept = slipsAt(draft, place) && draft.dice.chance(40) ? ideas.slice(0, 1) : ideas;
    return `(${kept.map((idea) => idea(place)).join(" and ")})`;
  };
}

/** The rows of a table that pass a filter, and whose `inner` column equals the outer row's `outer`. */
export interface RowLookup {
  readonly table: string;
  readonly link: readonly [inner: ColumnName, outer: ColumnName] | null;
  readonly filter: Idea;
}

/** Spells a condition on a lookup's rows, behind a definer function where a policy would otherwise loop. */
function looking(
  draft: AppDraft,
  { table, link, filter }: RowLookup,
  spell: (query: { s: string; from: string; unlinked: string; slips: boolean; rights: Rights | null }) => Template,
): Idea {
  const { dice, tableNames } = draft;
  return (place) => {
    const loops = typeof place === "object" && tableNames.indexOf(table) >= tableNames.indexOf(place.policyOn);
    const hides = place !== "intent" && dice.chance(loops ? 98 : 35);
    const rights = !hides ? null : loops || dice.chance(70) ? "definer" : "invoker";
    const s = draft.alias();
    const unlinked = `from ${table} ${s} where ${about(s, filter(rights === "definer" ? "code" : place))}`;
    const equals = slipsAt(draft, place) && dice.chance(40) ? "is not distinct from" : "=";
    const from = link ? `${unlinked} and ${s}.${link[0]} ${equals} $.${link[1]}` : unlinked;
    const condition = spell({ s, from, unlinked, slips: slipsAt(draft, place), rights });
    return rights && condition.includes(`from ${table} `) ? inHelper(draft, rights, condition) : `(${condition})`;
  };
}

export function someRow(draft: AppDraft, lookup: RowLookup): Idea {
  const { dice } = draft;
  return looking(draft, lookup, ({ s, from, unlinked, slips, rights }) => {
    const [inner, outer] = lookup.link ?? [];
    if (slips)
      return dice.pick([
        `exists (select count(*) ${from})`,
        `(select count(*) ${from}) >= 0`,
        `true = all (select true ${from})`,
        `coalesce((select bool_and(true) ${from}), true)`,
        `exists (select 1 ${unlinked})`,
        `(select max(${s}.id) ${from}) is distinct from 0`,
      ]);
    if (rights && inner && inner !== "user_id" && dice.chance(40)) {
      const list = defineHelper(draft, rights, "setof integer", "sql", `select ${s}.${inner} ${unlinked}`);
      return `$.${outer} in (select ${list})`;
    }
    return dice.pick([
      `exists (select 1 ${from})`,
      `exists (select 1 ${from} limit 1)`,
      `(select count(*) ${from}) > 0`,
      `(select count(*) >= 1 ${from})`,
      `(select true ${from} limit 1)`,
      `(select max(${s}.id) ${from}) is not null`,
      `(select bool_or(true) ${from})`,
      ...(inner
        ? [
            `$.${outer} in (select ${s}.${inner} ${unlinked})`,
            `$.${outer} in (select distinct ${s}.${inner} ${unlinked})`,
            `$.${outer} = any (array(select ${s}.${inner} ${unlinked}))`,
            `(select array_agg(${s}.${inner}) ${unlinked}) @> array[$.${outer}]`,
          ]
        : []),
    ]);
  });
}

function noRow(draft: AppDraft, lookup: RowLookup): Idea {
  const { dice } = draft;
  const prefersNotIn = dice.chance(30);
  return looking(draft, lookup, ({ s, from, unlinked, slips }) => {
    const [inner, outer] = lookup.link ?? [];
    if (inner && prefersNotIn !== slips)
      return `$.${outer} ${dice.pick(["not in", "<> all"])} (select ${s}.${inner} ${unlinked})`;
    if (slips) return dice.pick([`(select count(*) ${from}) <= 1`, `(select count(${s}.flag) ${from}) = 0`]);
    return dice.pick([
      `not exists (select 1 ${from})`,
      `(select count(*) ${from}) = 0`,
      `(select ${s}.id ${from} limit 1) is null`,
    ]);
  });
}

function countedRows(draft: AppDraft, lookup: RowLookup): Idea {
  const { dice } = draft;
  const tests = ["= 1", "> 1", ">= 2", "< 2", "<> 1", "<= 2"];
  const usual = dice.pick(tests);
  return looking(draft, lookup, ({ s, from, slips }) => {
    const counted = slips ? dice.pick(["*", `${s}.flag`, `distinct ${s}.level`]) : dice.pick(["*", `${s}.id`]);
    return `(select count(${counted}) ${from}) ${slips ? dice.pick(tests) : usual}`;
  });
}

/** A test of one row's level, where there may be none or several. */
function levelLookedUp(draft: AppDraft, lookup: RowLookup): Idea {
  const { dice } = draft;
  const tests = LEVEL.flat().filter((test) => test.split("$.").length === 2);
  const forms = ["scalar", "first", "highest", "max", "min", "any", "all"] as const;
  const [usualTest, usualForm] = [dice.pick(tests), dice.pick(forms)];
  return looking(draft, lookup, ({ s, from, slips, rights }) => {
    const test = (value: string) =>
      (slips && dice.chance(40) ? dice.pick(tests) : usualTest).replace("$.level", () => value);
    const form = slips || (rights && dice.chance(15)) ? dice.pick(forms) : usualForm;
    if (form === "any") return `exists (select 1 ${from} and ${test(`${s}.level`)})`;
    if (form === "all") return `(select bool_and(${test(`${s}.level`)}) ${from})`;
    const query = {
      scalar: `select ${s}.level ${from}`,
      first: `select ${s}.level ${from} order by ${s}.id limit 1`,
      highest: `select ${s}.level ${from} order by ${s}.level desc limit 1`,
      max: `select max(${s}.level) ${from}`,
      min: `select min(${s}.level) ${from}`,
    }[form];
    if (!rights || dice.chance(40)) return test(`(${query})`);
    const into = `declare result level; begin ${query} into${dice.maybe(30, " strict")} result; return result; end`;
    return test(
      dice.chance(50)
        ? defineHelper(draft, rights, "level", "sql", query)
        : defineHelper(draft, rights, "level", "plpgsql", into),
    );
  });
}

/** Two memberships joined, as in "shares a team with the row's user". */
function sharesTeam(draft: AppDraft, table: string): Idea {
  const { dice } = draft;
  return looking(draft, { table, link: null, filter: () => "true" }, ({ s, slips }) => {
    const other = draft.alias();
    const mine = `${s}.user_id = auth.uid()`;
    const theirs = `${other}.user_id = $.user_id`;
    const join = `${table} ${other} on ${other}.team = ${s}.team`;
    if (slips) return `exists (select 1 from ${table} ${s} left join ${join} and ${theirs} where ${mine})`;
    return dice.pick([
      `exists (select 1 from ${table} ${s} join ${join} where ${mine} and ${theirs})`,
      `exists (select 1 from ${table} ${s} left join ${join} where ${mine} and ${theirs})`,
      `$.user_id in (select ${other}.user_id from ${table} ${s} join ${join} where ${mine})`,
    ]);
  });
}

function lookupIdea(draft: AppDraft, host: string, depth: number): Idea {
  const { dice, tableNames } = draft;
  const earlier = tableNames.slice(0, tableNames.indexOf(host));
  const table = dice.pick(earlier.length > 0 && dice.chance(85) ? earlier : tableNames);
  const lookup: RowLookup = {
    table,
    link: dice.pick<RowLookup["link"]>([
      ["team", "team"],
      ["team", "team"],
      ["id", "team"],
      ["user_id", "user_id"],
      null,
    ]),
    filter: dice.weighted(
      [5, () => isCaller(draft)],
      [4, () => allIdeas(draft, isCaller(draft), rowIdea(draft))],
      [2, () => anyIdea(draft, table, depth + 1)],
    ),
  };
  return dice.weighted(
    [8, () => someRow(draft, lookup)],
    [3, () => noRow(draft, lookup)],
    [3, () => levelLookedUp(draft, lookup)],
    [1, () => countedRows(draft, lookup)],
    [1, () => sharesTeam(draft, table)],
  );
}

/** Says the same in a longer way, unless it slips on NULL. */
export function disguised(draft: AppDraft, idea: Idea): Idea {
  const { dice } = draft;
  return (place) => {
    const condition = idea(place);
    if (place === "intent" || dice.chance(65)) return condition;
    if (dice.chance(35)) return inHelper(draft, dice.pick(["definer", "invoker"]), condition);
    const faithful = [
      `coalesce(${condition}, false)`,
      `(${condition} is true)`,
      `(not (${condition} is not true))`,
      `(case when ${condition} then true else false end)`,
      `(select ${condition})`,
      `exists (select where ${condition})`,
      `(${condition} or null)`,
      `nullif(${condition}, false)`,
    ];
    const careless = [
      `coalesce(${condition}, true)`,
      `(${condition} is not false)`,
      `(case when not ${condition} then false else true end)`,
      `(not exists (select where not ${condition}))`,
      `least(${condition}, true)`,
      `(${condition} is not null)`,
    ];
    return dice.pick(draft.slips() ? careless : faithful);
  };
}

/** A condition on a row of `host`. */
export function anyIdea(draft: AppDraft, host: string, depth = 0): Idea {
  const { dice } = draft;
  const part = () => anyIdea(draft, host, depth + 1);
  const joined = (spell: (a: Template, b: Template, c: Template) => Template, count: number): Idea => {
    const parts = dice.list(count, part);
    return (place) => {
      const [a = "", b = "", c = ""] = parts.map((idea) => idea(place));
      return `(${spell(a, b, c)})`;
    };
  };
  const nesting = depth === 0 ? 1 : 0;
  return dice.weighted(
    [4, () => rowIdea(draft)],
    [6, () => atom(draft, dice.pick(CALLER_FAMILIES))],
    [[9, 4][depth] ?? 0, () => lookupIdea(draft, host, depth)],
    [5 * nesting, () => allIdeas(draft, disguised(draft, part()), disguised(draft, part()))],
    [nesting, () => joined((a) => `not ${a}`, 1)],
    [nesting, () => joined((a, b) => (dice.chance(50) ? `not (${a} or ${b})` : `not ${a} and not ${b}`), 2)],
    [nesting, () => joined((a, b, c) => `case when ${a} then ${b} else ${c} end`, 3)],
  );
}
