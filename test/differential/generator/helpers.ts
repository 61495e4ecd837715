import type { AppDraft } from "./draft";
import { COLUMN_TYPES, columnsIn, fill, type Template } from "./model";

export type Rights = "definer" | "invoker";

/** Defines a function whose parameters are the columns that its body mentions, and gives a call of it. */
export function defineHelper(
  draft: AppDraft,
  rights: Rights,
  returns: string,
  language: "sql" | "plpgsql",
  body: Template,
): Template {
  const { dice } = draft;
  const columns = columnsIn(body);
  const name = `${dice.chance(85) ? "private" : "public"}.${draft.name("helper")}`;
  // In a SQL function, a column beats a parameter of the same name.
  const prefix = language === "sql" && !body.includes(" join ") && draft.slips() ? "" : "p_";
  const parameters = columns.map((column) => `${prefix}${column} ${COLUMN_TYPES[column]}`).join(", ");
  const options = `${dice.maybe(75, " stable")}${dice.maybe(20, " strict")} security ${rights}`;
  draft.add(
    `create function ${name}(${parameters}) returns ${returns} language ${language}${options} as $$\n` +
      `  ${fill(body, (column) => `${prefix}${column}`)}\n$$;`,
  );
  return `${name}(${columns.map((column) => `$.${column}`).join(", ")})`;
}

/** Moves a condition into a function. */
export function inHelper(draft: AppDraft, rights: Rights, condition: Template): Template {
  const { dice } = draft;
  if (dice.chance(45)) return defineHelper(draft, rights, "boolean", "sql", `select ${condition}`);
  const faithful = [
    `begin return ${condition}; end`,
    `begin if (${condition}) then return true; end if; return false; end`,
    `begin if (${condition}) is not true then raise exception 'denied'; end if; return true; end`,
    `declare ok boolean := false; begin select ${condition} into ok; return coalesce(ok, false); end`,
    `begin perform 1 where ${condition}; return found; end`,
    `begin return ${condition}; exception when others then return false; end`,
    `begin if (${condition}) then raise exception 'yes'; end if; return false;
  exception when raise_exception then return true; end`,
    `begin case when (${condition}) then return true; else return null; end case; end`,
  ];
  const careless = [
    `begin if not (${condition}) then return false; end if; return true; end`,
    `begin if not (${condition}) then raise exception 'denied'; end if; return true; end`,
    `begin return ${condition}; exception when others then return true; end`,
    `begin if auth.uid() is null then return true; elsif (${condition}) then return true; end if; return false; end`,
    `begin perform count(*) where ${condition}; return found; end`,
    `declare ok boolean; begin ok := true; if (${condition}) is not true then raise exception 'denied'; end if;
  return ok; exception when others then return ok; end`,
    `begin if (${condition}) is not true then raise notice 'denied'; end if; return true; end`,
  ];
  return defineHelper(draft, rights, "boolean", "plpgsql", dice.pick(draft.slips() ? careless : faithful));
}
