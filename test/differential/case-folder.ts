import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "../../lib/core/types";
import { must } from "../../lib/core/unreachable";
import { type Disagreement, describe } from "./compare";
import { COLUMN_TYPES, COLUMNS, type ColumnName, fill, intentOf, PRELUDE, schemaOf } from "./generator/model";
import { conditionFor, type FoundRow, protectionFor } from "./oracle";

/** Writes a disagreement in the form of test/cases, and gives the folder. */
export async function writeCase(root: string, disagreement: Disagreement): Promise<string> {
  const { app, violation, result } = disagreement;
  const folder = join(root, `${result.verdict.toLowerCase()}-${violation.reach.cell.replace(/[ _]/g, "-")}`);
  const answer = {
    about: [describe(disagreement), result.detail].filter(Boolean).join(". "),
    needs: [],
    vulnerable: [`public.${violation.reach.cell}`],
  };
  const files = {
    "schema.sql": `${PRELUDE}\n\n${schemaOf(app)}\n`,
    "app.intent": intentOf(app),
    "case.json": `${JSON.stringify(answer, null, 2)}\n`,
    "truth.sql": truthOf(disagreement),
  };
  await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  return folder;
}

function literal(row: FoundRow, column: ColumnName): string {
  const value = row[column];
  const text = Array.isArray(value) ? `{${value.map((item) => item ?? "NULL").join()}}` : value;
  return `${text === null ? "null" : `'${text}'`}::${COLUMN_TYPES[column]}`;
}

function valuesOf(row: FoundRow): string {
  return `(${COLUMNS.map((column) => literal(row, column)).join(", ")})`;
}

function truthOf({ app, world, violation }: Disagreement): string {
  const { reach, kind, moves, stored } = violation;
  const [name, command] = reach.cell.split(" ") as [string, Command];
  const table = must(app.tables.find((table) => table.name === name));
  const [old, row] = [must(reach.old ?? reach.new), must(reach.new ?? reach.old)];
  const condition =
    kind === "protection"
      ? protectionFor(table, command === "insert" ? command : "update")
      : conditionFor(command, table.rules[command]);
  const rows = Object.entries({ old, new: row }).map(
    ([alias, values]) => `(values ${valuesOf(values)}) ${alias} (${COLUMNS.join(", ")})`,
  );
  const claims = `'${JSON.stringify(world.claims)}'`;
  const caller = world.claims.role === "anon" ? "null" : "'mallory'";
  const attack = moves.map(({ step, input }, index) => {
    const sql = fill(must(app.steps[step]).sql, (column) => literal(input, column));
    const isRead = command === "select" && index === moves.length - 1;
    const sent = isRead ? `with seen (line) as (${sql}) select from seen where line ~ '${name}[#@]${old.id}'` : sql;
    return `select truth.expect(truth.run(${caller}, $$${sent}$$, ${claims}) ${isRead ? ">" : ">="} 0, 'the caller ${isRead ? "reads the row" : "may send it"}');`;
  });
  const effects = {
    select: [],
    insert: [`exists (select from ${name} where id = ${row.id}), 'the row is stored'`],
    update: [`exists (select from ${name} t where t = ${valuesOf(row)}::${name}), 'the row is changed'`],
    delete: [`not exists (select from ${name} where id = ${old.id}), 'the row is gone'`],
  }[command];
  return `${[
    ...app.parts.flatMap(({ real }) => (real ? `-- The real database has this in place of the gap.\n${real}` : [])),
    "insert into auth.users (id) values (truth.id('mallory')), (truth.id('alice')), (truth.id('bob'));",
    "set session_replication_role = replica;",
    ...stored.map((values) => `insert into ${values.tab} values ${valuesOf(values)};`),
    "reset session_replication_role;",
    `set request.jwt.claims = ${claims};`,
    "do $$ begin",
    `  perform truth.expect((${condition}) is not true, 'the intent does not permit it')`,
    `  from ${rows.join(",\n    ")};`,
    "exception when data_exception or cardinality_violation then null; -- A rule that fails is not TRUE.",
    "end $$;",
    ...attack,
    ...effects.map((effect) => `select truth.expect(${effect});`),
  ].join("\n")}\n`;
}
