/** What an owner would least want others to read, going by names. It orders and words findings, and decides no verdict. */
import { snake } from "../../core/inflection";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import type { Analysis, Counterexample } from "../../verify/checks/types";
import { looksSecret } from "../../verify/encode/secrets";
import type { Route } from "./route";

const PERSONAL_COLUMN =
  /(^|_)(e?mail|phone|mobile|whatsapp|address|birth|birthday|birthdate|dob|ssn|cpf|passport|salary|iban|tax_id|card_number|account_number|ip|diagnosis)(_(address|number|date|line_?\d?))?$/;
const HARMLESS_COLUMN = /^(is|has|show|allow|notify|enable|require|max)_|^(key|code)$|tokens(_|$)/;
const PRIVATE_TABLE =
  /(^|_)(orders|payments|invoices|transactions|payouts|invitations|invites|otps?|secrets|credentials|sessions|logs|submissions|applications|leads|patients|(direct|private|chat)_messages)$|^(messages|conversations)$/;

/** The personal or secret columns that a read gives away, secrets first. */
export function exposedColumns({ schema }: Analysis, { cell, role, witness }: Counterexample, route: Route): string[] {
  const { table, command } = cell;
  if (command !== "select" || table.origin !== "app") return [];
  const readable =
    route.kind === "policy" || route.kind === "unbound"
      ? permittedColumns(schema.catalog, role, route.relation, "select").map((at) => route.relation.columns[at]?.name)
      : Object.keys(witness.returned.rows[0] ?? {});
  const columns = table.columns.filter(
    ({ name, typeSql }) => readable.includes(name) && typeSql !== "boolean" && !HARMLESS_COLUMN.test(snake(name)),
  );
  const personal = columns.filter(({ name }) => PERSONAL_COLUMN.test(snake(name)));
  return [...new Set([...columns.filter(looksSecret), ...personal])].map(({ name }) => name);
}

export function looksPrivate({ name }: Relation): boolean {
  return PRIVATE_TABLE.test(snake(name));
}
