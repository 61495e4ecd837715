import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import type { Relation } from "../../schema/catalog/types";
import { columnOf } from "../encode/rows";
import {
  COLUMNS_NOTICE,
  indented,
  REFUSAL_NOTICE,
  refreshes,
  runStep,
  type ScriptBlock,
  undone,
  verdict,
} from "./script";
import type { ReplaySession } from "./session";
import { type AttackStep, keyColumns } from "./steps";

/** What an attack claims to achieve. The replay script has Postgres check each part. */
export interface ReplayGoal {
  readonly table: Relation;
  readonly caller: ReplaySession;
  /** The steps that come first, to prepare the attack or to gain access. */
  readonly setup: readonly AttackStep[];
  readonly steps: readonly AttackStep[];
  /** The rules that the attack violates: none is TRUE of the row, on the data before the first step. */
  readonly denied: readonly Condition[];
  /** For a lock-out: the caller's step must be refused, and the goal must be met when the owner sends it. */
  readonly isRefused?: boolean;
  readonly goal:
    | { readonly kind: "read"; readonly columns: readonly string[] }
    /** The result depends on the row, and contains one of its hidden values. */
    | {
        readonly kind: "reveal";
        readonly filter: string | null;
        readonly hidden: readonly string[];
        readonly views: readonly Relation[];
        /** What counts as a leak although it is only derived from the row: texts, such as its first letters, or numbers too. */
        readonly derived?: "texts" | "values";
        /** Whether another user's step comes first and makes a copy. The row may then be one that this step writes. */
        readonly isByOtherUser?: boolean;
      }
    | { readonly kind: "download"; readonly filter: string | null }
    /** `stored` is the SQL of the value that the column must end up with, in case a trigger overwrites it. */
    | { readonly kind: "insert"; readonly column: number | null; readonly stored?: string }
    | {
        readonly kind: "update";
        readonly judged: "old" | "new" | "both";
        readonly column: number | null;
        readonly stored?: string;
      }
    | { readonly kind: "delete" };
}

const QUOTED_OR_USER = /'(?:[^']|'')*'|"(?:[^"]|"")*"|\b(current_user|current_role)\b/gi;

/** The owner evaluates a rule, so `current_user` must be spelled out as the caller. */
export function ruleSql({ sql }: Condition, { session }: Pick<ReplaySession, "session">): string {
  return sql.replace(QUOTED_OR_USER, (match, keyword: string | undefined) =>
    keyword ? `${quoteLiteral(session.role)}::name` : match,
  );
}

function isDenied({ denied, caller }: ReplayGoal): string {
  return denied.map((condition) => `(${ruleSql(condition, caller)}) is not true`).join(" and ") || "true";
}

function source(table: Relation): string {
  return `${table.kind === "partitioned" ? "" : "only "}${qualifiedName(table)}`;
}

export function judgeBlock(replayGoal: ReplayGoal): ScriptBlock {
  if (replayGoal.isRefused) return judgeRefusal(replayGoal);
  const { goal } = replayGoal;
  if (goal.kind === "read") return judgeRead(replayGoal, goal.columns);
  if (goal.kind === "reveal") return judgeReveal(replayGoal, goal);
  return goal.kind === "download" ? judgeDownload(replayGoal, goal.filter) : judgeWrite(replayGoal, goal);
}

function judgeRefusal(replayGoal: ReplayGoal): ScriptBlock {
  const { caller, steps } = replayGoal;
  const asOwner = judgeBlock({
    ...replayGoal,
    isRefused: false,
    steps: steps.map((step) => ({ ...step, isOwners: true })),
  });
  const tried = steps.flatMap((step) => runStep(step, caller, "hedgerow_seen"));
  return {
    variables: [...asOwner.variables, "hedgerow_seen jsonb := '[]';"],
    statements: [
      "begin",
      ...indented([
        ...tried,
        "if hedgerow_count > 0 or hedgerow_seen <> '[]' then raise exception 'The caller was not refused'; end if;",
        `raise notice '${REFUSAL_NOTICE}no rows';`,
      ]),
      `exception when insufficient_privilege then raise notice '${REFUSAL_NOTICE}%', sqlerrm;`,
      "end;",
      "-- The same statement from the owner shows that only the caller is refused, on a row that the rule permits.",
      ...asOwner.statements,
    ],
  };
}

function attack({ setup, steps, caller }: ReplayGoal, into: string | null, between: readonly string[] = []): string[] {
  return [
    ...setup.flatMap((step) => [
      ...runStep(step, caller, null),
      ...(step.resets ?? []),
      ...(step.refreshViews ?? []),
      ...(step.refresh ?? []),
    ]),
    ...between,
    ...steps.flatMap((step) => runStep(step, caller, into)),
  ];
}

function judgeRead(replayGoal: ReplayGoal, columns: readonly string[]): ScriptBlock {
  const { table } = replayGoal;
  const rows = (where: string): string =>
    `array(select to_jsonb(hedgerow_row) from (select ${columns.map(quoteIdent).join(", ")} from ${source(table)} where ${where}) hedgerow_row)`;
  const count = (from: string): string =>
    `(select count(*) from ${from} hedgerow_other where hedgerow_other = hedgerow_row)`;
  // Rows may be equal in these columns, so a denied row must be returned more often than the permitted rows explain.
  const worked = `exists (select from unnest(hedgerow_denied) hedgerow_row\n    where ${count("jsonb_array_elements(hedgerow_result)")}\n        > ${count("unnest(hedgerow_permitted)")})`;
  return {
    variables: [
      `hedgerow_denied jsonb[] := ${rows(isDenied(replayGoal))};`,
      `hedgerow_permitted jsonb[] := ${rows(`not (${isDenied(replayGoal)})`)};`,
      "hedgerow_result jsonb := '[]';",
    ],
    statements: [
      ...attack(replayGoal, "hedgerow_result"),
      ...verdict(worked, "it read no row that the rule denies", "hedgerow_result"),
    ],
  };
}

function judgeReveal(
  replayGoal: ReplayGoal,
  { filter, hidden, views, derived, isByOtherUser }: Extract<ReplayGoal["goal"], { kind: "reveal" }>,
): ScriptBlock {
  const { table, steps, caller } = replayGoal;
  const name = quoteIdent(table.name);
  const denied = `${source(table)} where ${[!isByOtherUser && filter, isDenied(replayGoal)].filter(Boolean).join(" and ")}`;
  // Each element is a pair of a column's name and a value.
  const values = `array(select jsonb_build_array(hedgerow_field.key, btrim(hedgerow_field.value::text, '"')) from (select to_jsonb(${name}.*) as fields from ${denied}) hedgerow_row, jsonb_each(hedgerow_row.fields) hedgerow_field\n    where hedgerow_field.key in (${hidden.map(quoteLiteral).join(", ")}) and hedgerow_field.value not in ('null', '""'))`;
  const times = (result: string): string => `cardinality(string_to_array(${result}::text, hedgerow_value ->> 1))`;
  const run = (into: string, some = steps): string[] => some.flatMap((step) => runStep(step, caller, into));
  const withRow = (into: string): string[] =>
    isByOtherUser
      ? [
          ...run(into, steps.slice(0, 1)),
          `hedgerow_hidden := hedgerow_hidden || ${values};`,
          ...refreshes(views),
          ...run(into, steps.slice(1)),
        ]
      : [...refreshes(views), ...attack(replayGoal, into)];
  const withoutRow = isByOtherUser
    ? [...refreshes(views), ...run("hedgerow_without", steps.slice(1))]
    : [
        "set local session_replication_role = replica;",
        `delete from ${denied};`,
        "set local session_replication_role = origin;",
        ...withRow("hedgerow_without"),
      ];
  const isDerivedValue =
    derived === "values"
      ? '@.type() == "number" || @.type() == "string" && @ != ""'
      : '@.type() == "string" && @ != "" && !(@ like_regex "^[-+. 0-9]*$")';
  const derivedValues = [
    "-- A second run tells the values that come from the data from those that are random.",
    ...undone(withRow("hedgerow_without")),
    `hedgerow_hidden := array(select jsonb_build_array(null, btrim(hedgerow_text::text, '"')) from jsonb_path_query(hedgerow_without, 'strict $.** ? (${isDerivedValue})') hedgerow_text\n    where strpos(hedgerow_result::text, hedgerow_text::text) > 0);`,
    "hedgerow_without := '[]';",
  ];
  const isLeaked = derived
    ? "strpos(hedgerow_without::text, hedgerow_value ->> 1) = 0"
    : `${times("hedgerow_result")} > ${times("hedgerow_without")}`;
  return {
    variables: [
      `hedgerow_hidden jsonb[] := ${values};`,
      "hedgerow_result jsonb := '[]';",
      "hedgerow_without jsonb := '[]';",
      "hedgerow_columns jsonb;",
    ],
    statements: [
      ...undone(withRow("hedgerow_result")),
      ...(derived ? derivedValues : []),
      `-- The same again without ${isByOtherUser ? "the other user's step" : "the row"}, to see that the values came from it.`,
      ...undone(withoutRow, true),
      `hedgerow_columns := (select jsonb_agg(distinct hedgerow_value -> 0) from unnest(hedgerow_hidden) hedgerow_value where ${isLeaked});`,
      `raise notice '${COLUMNS_NOTICE}%', hedgerow_columns;`,
      ...verdict("(hedgerow_columns is not null)", "it gave no value of a row that the rule denies", "hedgerow_result"),
    ],
  };
}

function judgeDownload(replayGoal: ReplayGoal, filter: string | null): ScriptBlock {
  const isServed = "bucket_id in (select id from storage.buckets where public)";
  const where = [filter, isDenied(replayGoal)].filter(Boolean).join(" and ");
  return {
    variables: [
      `hedgerow_denied uuid[] := array(select id from storage.objects where ${where});`,
      "hedgerow_result jsonb;",
    ],
    statements: [
      ...attack({ ...replayGoal, steps: [] }, null),
      "-- Storage serves a public bucket's files to anyone, and consults no policy.",
      `hedgerow_result := (select coalesce(jsonb_agg(jsonb_build_object('bucket_id', bucket_id, 'name', name)), '[]') from storage.objects where id = any (hedgerow_denied) and ${isServed});`,
      ...verdict(
        "jsonb_array_length(hedgerow_result) > 0",
        "no public bucket has a file that the rule denies",
        "hedgerow_result",
      ),
    ],
  };
}

function judgeWrite(
  replayGoal: ReplayGoal,
  goal: Extract<ReplayGoal["goal"], { kind: "insert" | "update" | "delete" }>,
): ScriptBlock {
  const { table, caller, setup } = replayGoal;
  const [name, type] = [quoteIdent(table.name), qualifiedName(table)];
  const snapshot = `array(select row(hedgerow_row.*)::${type} from ${source(table)} hedgerow_row)`;
  const without = (rows: string, others: string): string =>
    `array(select hedgerow_row from unnest(${rows}) hedgerow_row where hedgerow_row::text <> all (${others}::text[]))`;
  const key = keyColumns(table).map(quoteIdent);
  const isSameRow = key.length > 0 ? key.map((column) => `old.${column} = new.${column}`).join(" and ") : "false";
  const onRow = (alias: string, condition: Condition): string =>
    condition.onPair
      ? `(${ruleSql(condition, caller)}) is not true`
      : `exists (select from (select ${alias}.*) ${name} where (${ruleSql(condition, caller)}) is not true)`;
  const deniedOf = (alias: string): string[] => replayGoal.denied.map((condition) => onRow(alias, condition));
  const identity = (alias: string): string =>
    `row(${key.length > 0 ? key.map((column) => `${alias}.${column}`).join(", ") : `${alias}.*`})::text`;
  const wasThere =
    setup.length > 0
      ? [`${identity("old")} in (select ${identity("hedgerow_row")} from ${source(table)} hedgerow_row)`]
      : [];
  // An update of the key looks like a delete and an insert. A function may really make both.
  const countsRows =
    key.length === 0 || replayGoal.steps.some(({ entry }) => "command" in entry && entry.command === "update");
  const column = "column" in goal && goal.column !== null ? columnOf(table, goal.column) : null;
  const own = column && quoteIdent(column.name);

  const isAsSent =
    column && "stored" in goal && goal.stored
      ? [`new.${own}::text is not distinct from (${goal.stored})::${column.typeSql}::text`]
      : [];

  const { from, tests, shown } = {
    insert: {
      from: "unnest(hedgerow_added) new",
      shown: "new",
      tests: [
        ...(countsRows ? ["cardinality(hedgerow_after) > cardinality(hedgerow_before)"] : []),
        `not exists (select from unnest(hedgerow_removed) old where ${isSameRow})`,
        ...(column
          ? [`new.${own}::text is distinct from (${column.default?.sql ?? "null"})::${column.typeSql}::text`]
          : []),
        ...isAsSent,
        ...deniedOf("new"),
      ],
    },
    update: {
      from: "unnest(hedgerow_removed) old, unnest(hedgerow_added) new",
      shown: "new",
      tests: [
        `(${isSameRow} or cardinality(hedgerow_added) = 1 and cardinality(hedgerow_removed) = 1${key.length > 0 ? "" : " or cardinality(hedgerow_after) = cardinality(hedgerow_before)"})`,
        ...wasThere,
        ...(column ? [`new.${own}::text is distinct from old.${own}::text`] : []),
        ...isAsSent,
        ...(goal.kind === "update" && goal.judged !== "both" ? [goal.judged] : ["old", "new"]).flatMap(deniedOf),
      ],
    },
    delete: {
      from: "unnest(hedgerow_removed) old",
      shown: "old",
      tests: [
        ...(countsRows ? ["cardinality(hedgerow_after) < cardinality(hedgerow_before)"] : []),
        `not exists (select from unnest(hedgerow_added) new where ${isSameRow})`,
        ...wasThere,
        ...deniedOf("old"),
      ],
    },
  }[goal.kind];
  const verb = must({ insert: "stored", update: "changed", delete: "removed" }[goal.kind]);
  return {
    variables: [
      ...["before", "after", "removed", "added"].map((which) => `hedgerow_${which} ${type}[];`),
      "hedgerow_result jsonb;",
    ],
    statements: [
      ...undone([...attack(replayGoal, null, [`hedgerow_before := ${snapshot};`]), `hedgerow_after := ${snapshot};`]),
      "-- With the attack undone, the rule judges its rows on the data as it was.",
      `hedgerow_removed := ${without("hedgerow_before", "hedgerow_after")};`,
      `hedgerow_added := ${without("hedgerow_after", "hedgerow_before")};`,
      `hedgerow_result := (select jsonb_agg(to_jsonb(${shown}.*)) from ${from}\n    where ${tests.join("\n      and ")});`,
      ...verdict(
        "(hedgerow_result is not null)",
        `it ${verb} no row against the rule`,
        "jsonb_build_object('count', hedgerow_count, 'rows', hedgerow_result)",
      ),
    ],
  };
}
