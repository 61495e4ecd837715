import type { AppDraft } from "./draft";
import { rowIdea } from "./ideas";
import { about, COLUMNS } from "./model";
import { addStatements } from "./statements";
import { type Design, ruleIdea } from "./tables";

/** A view of a table, or one view on another. */
export function addViews(draft: AppDraft, table: Design): void {
  const { dice } = draft;
  const create = (source: string, filter: string, invoker: boolean): string => {
    const name = draft.name("view");
    const options = [...(invoker ? ["security_invoker"] : []), ...(dice.chance(20) ? ["security_barrier"] : [])];
    const check = dice.pick(["", " with check option", " with cascaded check option", " with local check option"]);
    draft.add(
      `create view ${name}${options.length > 0 ? ` with (${options.join(", ")})` : ""} as\n` +
        `  select * from ${source} t where ${about("t", filter)}${check};`,
    );
    return name;
  };
  const expose = (name: string): void => {
    if (dice.chance(35)) draft.add(`revoke insert, update, delete on ${name} from anon, authenticated;`);
    addStatements(draft, table, name, { insert: COLUMNS, update: COLUMNS });
  };
  const rule = () => ruleIdea(draft, table.rules[dice.pick(["select", "select", "update"] as const)])("code");
  const loose = () => (dice.chance(50) ? "true" : rowIdea(draft)("code"));
  const isRuleOutside = dice.chance(30);
  const invoker = dice.chance(35);
  const inner = create(table.name, invoker || isRuleOutside ? loose() : rule(), invoker);
  if (!isRuleOutside && dice.chance(70)) {
    expose(inner);
    return;
  }
  if (isRuleOutside && !draft.slips()) draft.add(`revoke all on ${inner} from anon, authenticated;`);
  else expose(inner);
  expose(create(inner, isRuleOutside ? rule() : loose(), dice.chance(25)));
}

/** A view that can't be written, and that may or may not pass a row's secret on. */
export function addReport(draft: AppDraft, table: Design, other: Design): void {
  const { dice } = draft;
  const name = draft.name("report");
  const rule = about("t", ruleIdea(draft, table.rules.select)("code"));
  const from = `from ${table.name} t`;
  const query = dice.pick([
    `select t.body ${from} join ${other.name} o on o.team = t.team where ${rule}`,
    `select t.body from ${other.name} o left join ${table.name} t on o.team = t.team and ${rule}`,
    `select t.body ${from} left join ${other.name} o on o.team = t.team and ${rule}`,
    `select case when ${rule} then t.body end as body ${from}`,
    `select case when not ${rule} then null else t.body end as body ${from}`,
    `select t.body ${from} where ${rule} union all select t.body ${from} where ${draft.slips() ? "t.flag" : "false"}`,
    `with mine as (select t.* ${from} where ${rule}) select distinct body from mine`,
    `select (select t.body ${from} where ${rule} order by t.id limit 1) as body`,
    `select string_agg(t.body, ',') as body ${from} where ${draft.slips() ? "true" : rule}`,
    `select to_jsonb(t)::text as body ${from} where ${rule} order by t.id limit 2`,
  ]);
  draft.add(`create view ${name}${dice.maybe(25, " with (security_invoker)")} as\n  ${query};`);
  draft.add(`revoke insert, update, delete on ${name} from anon, authenticated;`);
  draft.steps.push({
    sql: `select body from ${name}`,
    table: table.name,
    command: "select",
    returns: true,
    via: { kind: "view", name },
  });
}
