/** Sums up a finding as the access that it shows, in terms that no title, id, policy name or line number affects. */

import { flatOperandsOf } from "../../core/sql/boolean";
import type { Finding, FindingAccess, Report, Witness, WitnessAction } from "../../core/types";
import { columnKind } from "../../program/vocabulary/columns";
import { tableName } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import { plainSql } from "../../verify/compare/fingerprint";

/** The claims of any user's token, which say nothing of their rights. */
const ORDINARY_CLAIMS = /^(sub|role|aud|email|phone|user_metadata|is_anonymous|aal|amr|exp|iat|iss|session_id)$/;

/** The report, with `access` on each finding that has a witness. */
export function withAccess(report: Report, analysis: Analysis): Report {
  const tables = new Map([...analysis.schema.catalog.relations.values()].map((one) => [tableName(one), one]));
  return {
    ...report,
    findings: report.findings.map((finding) => {
      const table = tables.get(finding.table ?? "");
      const { witness, verdict } = finding;
      return table && witness && verdict !== "INFO" && !finding.access
        ? { ...finding, access: accessOf(analysis, finding, witness, table) }
        : finding;
    }),
  };
}

function accessOf({ schema, intent }: Analysis, finding: Finding, witness: Witness, table: Relation): FindingAccess {
  const effect = effectOf(finding);
  const actions = witness.steps.flatMap(({ action }) => action ?? []);
  const isDirect = actions.length === 1 && actions.every((one) => one.kind === finding.command && isOn(one, table));
  const isOwned = Boolean(intent.tables.get(table.oid)?.ownership) || tableName(table) === "auth.users";
  return {
    who: whoOf(witness),
    effect,
    through: isDirect || !actions[0] ? null : stepName(actions[0]),
    where: isDirect && effect === "rows" ? conditionOf(finding) : null,
    columns: columnsOf(schema.catalog, finding, witness, table, isDirect).sort(),
    is_owned: isOwned,
  };
}

function effectOf({ rule, verdict, command }: Finding): FindingAccess["effect"] {
  if (verdict === "BROKEN") return "fails";
  if (rule === "locked-column") return "columns";
  return rule === "forgery" && command === "update" ? "forgery" : "rows";
}

function whoOf({ session: { role, claims = {}, settings = {} }, seed }: Witness): FindingAccess["who"] {
  if (role === "anon") return "visitor";
  const identities = [claims.sub, claims.email].filter((value): value is string => typeof value === "string");
  const namesCaller = (value: string | null): boolean => identities.some((identity) => value?.includes(identity));
  const hasRow = seed.some(({ table, row }) => table !== "auth.users" && Object.values(row).some(namesCaller));
  const hasClaim = Object.entries(claims).some(
    ([name, value]) => !ORDINARY_CLAIMS.test(name) && JSON.stringify(value) !== "{}",
  );
  const hasSetting = Object.entries(settings).some(([name, value]) => value !== "" && !name.startsWith("request."));
  return hasRow || hasClaim || hasSetting ? "related user" : "any user";
}

function isOn(action: WitnessAction, table: Relation): boolean {
  return action.kind !== "download" && action.schema === table.schema && action.name === table.name;
}

function stepName(action: WitnessAction): string {
  if (action.kind === "download") return `download from ${action.bucket}`;
  return `${action.kind} ${tableName(action)}`;
}

/** The admitting policy's condition, as an OR of ANDs. Null if it admits every row, or if no policy applies. */
function conditionOf({ policy_expr: sql }: Finding): FindingAccess["where"] {
  if (sql === null) return null;
  const disjuncts = flatOperandsOf(plainSql(sql), "or").map((disjunct) =>
    flatOperandsOf(disjunct, "and")
      .filter((test) => test !== "true")
      .sort(),
  );
  return disjuncts.some((tests) => tests.length === 0) ? null : disjuncts;
}

/** For a read, the secret and personal columns that it reveals. For a protected column, those that the attack sets. */
function columnsOf(catalog: Catalog, finding: Finding, witness: Witness, table: Relation, isDirect: boolean): string[] {
  if (effectOf(finding) === "columns") {
    if (finding.columns?.length) return [...finding.columns];
    const action = witness.steps.at(-1)?.action;
    const sent = action?.kind === "update" ? action.set : action?.kind === "insert" ? action.rows.flat() : [];
    const isGuarded = (name: string): boolean =>
      table.columns.some((column, index) => column.name === name && columnKind(catalog, table, index) !== null);
    const names = [...new Set(sent.map(({ column }) => column))];
    return names.length > 1 ? names.filter(isGuarded) : names;
  }
  if (finding.command !== "select" || finding.verdict === "BROKEN") return [];
  const last = witness.steps.at(-1)?.action;
  const granted = isDirect || (last?.kind === "select" && isOn(last, table));
  const readable = granted ? permittedColumns(catalog, witness.session.role, table, "select") : [];
  // A view's columns and a function's JSON both show in the result as keys.
  const returned = JSON.stringify(witness.returned.rows).replaceAll("\\", "");
  return table.columns.flatMap(({ name }, index) => {
    const kind = columnKind(catalog, table, index);
    const isRead = granted ? readable.includes(index) : returned.includes(`${JSON.stringify(name)}:`);
    return isRead && (kind === "secret" || kind === "personal") ? [name] : [];
  });
}
