import type { Command } from "../../../lib/core/types";
import type { AppDraft } from "./draft";
import { about, COLUMN_TYPES, type ColumnName, columnsIn, DATA_COLUMNS, fill, type Template } from "./model";
import { type Design, ruleIdea } from "./tables";

/** PL/pgSQL that runs `action` if `condition` holds, or that only seems to. */
function guarded(draft: AppDraft, condition: string, action: string): string {
  const refuse = `if ${condition} is not true then raise exception 'no'; end if;`;
  const faithful = [
    `${refuse} ${action}`,
    `if ${condition} then ${action} end if;`,
    `if not coalesce(${condition}, false) then return null; end if; ${action}`,
    `if ${condition} then null; else return null; end if; ${action}`,
    `assert ${condition}; ${action}`,
    `begin ${refuse} ${action} exception when others then null; end;`,
    `begin ${refuse} exception when unique_violation then null; end; ${action}`,
    `declare ok boolean := ${condition}; begin ${action} if ok is not true then raise exception 'no'; end if; end;`,
  ];
  const careless = [
    `if not ${condition} then raise exception 'no'; end if; ${action}`,
    `begin ${refuse} exception when others then null; end; ${action}`,
    `if ${condition} is not true then raise warning 'no'; end if; ${action}`,
    `if auth.uid() is not null then ${refuse} end if; ${action}`,
    `${action} ${refuse}`,
    `${action} begin ${refuse} exception when raise_exception then return null; end;`,
  ];
  return draft.dice.pick(draft.slips() ? careless : faithful);
}

/** A function that callers may call. Its parameters are the `$.` columns of its body. */
export function addFunction(draft: AppDraft, table: Design): void {
  const { dice } = draft;
  const { name: target } = table;
  const rule = (command: Command, row: string) => about(row, ruleIdea(draft, table.rules[command])("code"));
  const column: ColumnName = dice.pick(["body", "body", ...DATA_COLUMNS] as const);
  const plpgsql = (statements: string) =>
    `returns text language plpgsql %s\ndeclare r ${target}; result text;\nbegin\n  ${statements}\n  return result;\nend`;
  const sql = (returns: string, statement: string) => `returns ${returns} language sql %s\n  ${statement}`;
  const fetch = `select * into${dice.maybe(30, " strict")} r from ${target} t where t.id = $.id;`;
  const update = `update ${target} t set ${column} = $.${column} where t.id = $.id`;
  const remove = `delete from ${target} t where t.id = $.id`;
  const returning = dice.maybe(25, " returning t.body into result");
  const given = dice.sample(DATA_COLUMNS, 1);
  const constants = { user_id: "auth.uid()", team: "1", flag: "true", level: "'low'", tag: "'a'", readers: "'{}'" };
  const filled = DATA_COLUMNS.map((name) =>
    given.includes(name) ? `$.${name}` : constants[name as keyof typeof constants],
  );
  const propose = (id: string) => `r := row(${id}, ${filled.join(", ")}, 'made');`;
  const insert = `insert into ${target} as t values (r.*)`;
  const upsert = () =>
    `${insert} on conflict (id) do update set body = excluded.body${draft.slips() ? "" : ` where ${rule("update", "t")}`}`;

  const recipes: readonly (readonly [Command, () => Template])[] = [
    ["select", () => sql("setof text", `select t.body from ${target} t where ${rule("select", "t")}`)],
    ["select", () => sql(`setof ${target}`, `select * from ${target} t where t.id = $.id and ${rule("select", "t")}`)],
    ["select", () => plpgsql(`${fetch} ${guarded(draft, rule("select", "r"), "result := r.body;")}`)],
    [
      "select",
      () =>
        plpgsql(
          `for r in select * from ${target} loop ${guarded(draft, rule("select", "r"), "result := concat(result, r.body);")} end loop;`,
        ),
    ],
    ["update", () => sql("void", `${update} and ${rule("update", "t")}`)],
    ["update", () => plpgsql(`${fetch} ${guarded(draft, rule("update", "r"), `${update}${returning};`)}`)],
    [
      "update",
      () =>
        plpgsql(
          `${update} and ${rule("update", "t")} returning * into r; ${guarded(draft, rule("update", "r"), "null;")}`,
        ),
    ],
    [
      "update",
      () =>
        plpgsql(
          `perform 1 from ${target} t where ${draft.slips() ? "" : "t.id = $.id and "}${rule("update", "t")};
  ${guarded(draft, "found", `${update};`)}`,
        ),
    ],
    ["delete", () => sql("text", `${remove} and ${rule("delete", "t")} returning ${dice.pick(["t.body", "'ok'"])}`)],
    ["delete", () => plpgsql(`${fetch} ${guarded(draft, rule("delete", "r"), `${remove}${returning};`)}`)],
    ["insert", () => plpgsql(`${propose("7")} ${guarded(draft, rule("insert", "r"), `${insert};`)}`)],
    ["update", () => plpgsql(`${propose("$.id")} ${guarded(draft, rule("insert", "r"), `${upsert()}${returning};`)}`)],
  ];
  const [command, write] = dice.pick(recipes);
  const body = write();
  const name = draft.name("call");
  const columns = columnsIn(body);
  const parameters = columns.map((parameter) => `p_${parameter} ${COLUMN_TYPES[parameter]}`).join(", ");
  const options = `security ${dice.chance(85) ? "definer" : "invoker"}${dice.maybe(10, " strict")} as $$`;
  const definition = fill(body, (parameter) => `p_${parameter}`).replace("%s", () => options);
  draft.add(`create function ${name}(${parameters}) ${definition}\n$$;`);
  if (dice.chance(25))
    draft.add(`revoke execute on function ${name} from ${dice.pick(["anon", "public", "public, anon"])};`);
  draft.steps.push({
    sql: `select answer::text from ${name}(${columns.map((parameter) => `$.${parameter}`).join(", ")}) answer`,
    table: target,
    command,
    returns: true,
    via: { kind: "function", name },
  });
}
