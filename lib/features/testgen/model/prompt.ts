/** What a model is told about a table. It holds definitions and rules, and no row. */

import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { COMMANDS } from "../../../core/types";
import type { TableIntent } from "../../../program/intent/types";
import { relationOf, tableName } from "../../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { addressOf } from "../rest";
import { filled, type TemplateFields } from "./template";

export interface TestPrompt {
  readonly table: string;
  readonly text: string;
}

export function testPromptFor(
  { schema, intent: whole }: Analysis,
  intent: TableIntent,
  count: number,
  template: string,
): TestPrompt {
  const { catalog, effects } = schema;
  const table = relationOf(catalog, intent.table);
  const read = Object.values(intent.rules).flatMap(({ expr }) => [...effects.of(expr).reads]);
  const related = new Set([table.oid, ...read]);
  for (const oid of related) for (const { target } of relationOf(catalog, oid).foreignKeys) related.add(target);
  related.delete(table.oid);
  const { path, headers } = addressOf(table, "GET");
  const fields: TemplateFields = {
    table: tableName(table),
    path:
      Object.keys(headers).length > 0
        ? `${path} (with the header Accept-Profile, or for a write Content-Profile: ${table.schema})`
        : path,
    count: String(count),
    callers: whole.callers.roles.join(", "),
    definition: definitionOf(table),
    policies: policiesOf(table),
    intent: rulesOf(table, intent),
    related: [...related].map((oid) => relatedTo(catalog, oid)).join("\n") || "None.",
  };
  return { table: fields.table, text: filled(template, fields) };
}

function relatedTo(catalog: Catalog, oid: number): string {
  const table = relationOf(catalog, oid);
  return definitionOf(
    tableName(table) === "auth.users"
      ? { ...table, columns: table.columns.filter(({ name }) => ["id", "email"].includes(name)), uniqueKeys: [] }
      : table,
  );
}

function definitionOf(table: Relation): string {
  const nameAt = (index: number | null): string => quoteIdent(table.columns[index ?? -1]?.name ?? "an expression");
  const lines = [
    ...table.columns.map(({ name, typeSql, notNull, default: fallback, identity, generated }) =>
      [
        quoteIdent(name),
        typeSql,
        notNull && "not null",
        identity && "generated as identity",
        fallback && `${generated ? "generated always as" : "default"} ${fallback.sql}`,
      ]
        .filter(Boolean)
        .join(" "),
    ),
    ...table.uniqueKeys.map(
      ({ primary, columns }) => `${primary ? "primary key" : "unique"} (${columns.map(nameAt).join(", ")})`,
    ),
    ...[...table.foreignKeys, ...table.checks].map(({ definition }) => definition),
  ];
  return `create table ${qualifiedName(table)} (\n  ${lines.join(",\n  ")}\n);`;
}

function policiesOf({ policies, rlsEnabled }: Relation): string {
  const lines = policies.map(({ name, permissive, command, roles, using, withCheck }) =>
    [
      `policy ${quoteIdent(name)}`,
      !permissive && "as restrictive",
      `for ${command} to ${roles.join(", ")}`,
      using && `using (${using.sql})`,
      withCheck && `with check (${withCheck.sql})`,
    ]
      .filter(Boolean)
      .join(" "),
  );
  return [`Row-level security is ${rlsEnabled ? "on" : "off"}.`, ...lines].join("\n");
}

function rulesOf(table: Relation, { rules, protections, visible }: TableIntent): string {
  const names = (columns: readonly number[]): string => columns.map((index) => table.columns[index]?.name).join(", ");
  return [
    ...COMMANDS.map((command) => `${command}: ${rules[command].sql}`),
    ...protections.map(
      ({ kind, columns, unless }) =>
        `No caller may ${kind === "locked" ? "set or change" : "change"} ${names(columns)}${unless ? `, unless ${unless.sql}` : ""}`,
    ),
    ...visible.map(({ columns, to }) => `${names(columns)} may also be read where ${to.sql}`),
  ].join("\n");
}
