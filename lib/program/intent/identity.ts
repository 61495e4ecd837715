import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { didYouMean, type IntentError, shown, slice, type TextRange, type TextSpan } from "./errors";
import { expand, type RuleEnvironment, type RuleExpansion, type RuleSubject, rowOf } from "./expand";
import { indentHint } from "./expression";
import { intentName, resolveColumn, resolveRelation, resolveTable, split, unquote } from "./names";
import type { TableKeys, TableSection } from "./outline";
import type { Link, Owner, Tie } from "./owner";
import { type RoleDefinition, readFragment } from "./roles";
import { canHoldUid, type SessionModel, type SessionValue } from "./session";
import { joined, sqlOf } from "./sql";

const FORMS = "`uid`, `jwt:a.b`, `setting:app.name`, `member:table(tenant, user)` or `parent:table`";
const UID: SessionValue = { kind: "uid" };
const MAX_PARENT_DEPTH = 32;

/** The state that is shared while an intent file's sections are read. */
export interface ReadingContext {
  readonly session: SessionModel;
  readonly environment: RuleEnvironment;
  readonly problems: IntentError[];
  /** The roles that some rule has expanded, and so has checked. */
  readonly usedRoles: Set<RoleDefinition>;
}

/** Records an expansion's errors and returns its branches. Only an update rule may use `old` and `new`. */
export function recordExpansion(
  reading: ReadingContext,
  expansion: RuleExpansion,
  at: TextRange,
  isUpdate: boolean,
): RuleExpansion["branches"] {
  reading.problems.push(...expansion.problems);
  for (const role of expansion.roles) reading.usedRoles.add(role);
  if (expansion.pair === null || isUpdate) return expansion.branches;
  const isOwn = expansion.pair.start >= at.start && expansion.pair.end <= at.end;
  const message = `Only an \`update\` rule can use \`old.\` and \`new.\`${isOwn ? "" : ", as a role here does"}.`;
  reading.problems.push({ at: isOwn ? expansion.pair : at, message });
  return null;
}

/** The owner of each table whose section has a `tenant`. Null where the declaration has a mistake. */
export function declaredOwners(
  sections: readonly TableSection[],
  reading: ReadingContext,
): Map<Relation, Owner | null> {
  const { session, problems } = reading;
  const { catalog } = session;
  const keysOf = new Map(sections.map(({ table, keys }) => [table, keys]));
  const owners = new Map<Relation, Owner | null>();
  const fail = (at: TextRange, message: string): null => {
    problems.push({ at, message });
    return null;
  };

  function ownerOf(table: Relation, children: readonly Relation[]): Owner | null {
    const known = owners.get(table);
    if (known !== undefined) return known;
    const { tenant, identity } = must(keysOf.get(table));
    const hint = tenant?.value ? indentHint(tenant.value) : "";
    let column: number | null = null;
    if (tenant?.value)
      column = hint ? fail(tenant.value, `Expected one column.${hint}`) : resolveColumn(tenant.value, table, problems);
    let tie: Tie | null = null;
    if (identity?.value === null) tie = null;
    else if (identity?.value?.text) tie = readIdentity(identity.value, table, column, children);
    else if (tenant?.value) tie = uidTie(table, column, tenant.value);
    const owner = tie === null || column === null ? null : { ties: [tie], columns: [column], plain: true };
    owners.set(table, owner);
    return owner;
  }

  function readIdentity(
    span: TextSpan,
    table: Relation,
    column: number | null,
    children: readonly Relation[],
  ): Tie | null {
    if (isUid(span)) return uidTie(table, column, span);
    const [head = "", kind = ""] = /^(\w*)\s*:/.exec(span.text) ?? [];
    const rest = slice(span, head.length);
    const inSession = (value: SessionValue | null): Tie | null =>
      value === null || column === null ? null : { kind: "session", column, value };
    switch (kind.toLowerCase()) {
      case "jwt":
        return inSession(readClaim(rest));
      case "setting":
        return inSession(readSetting(rest));
      case "member":
        return readMember(rest, table, column);
      case "parent":
        return readParent(rest, table, column, children);
      default: {
        const hint = didYouMean(kind || span.text, ["uid", "jwt:", "setting:", "member:", "parent:"]);
        return fail(span, `An identity is ${FORMS}.${indentHint(span) || hint}`);
      }
    }
  }

  function uidTie(table: Relation, column: number | null, at: TextRange): Tie | null {
    if (column === null) return null;
    if (session.uid === null) {
      return fail(
        at,
        "This schema has no auth.uid() to say who the caller is. Use an identity such as `setting:app.user_id`, or write the rule in SQL.",
      );
    }
    const { name, typeSql } = must(table.columns[column]);
    if (canHoldUid(session, must(table.columns[column]))) return { kind: "session", column, value: UID };
    return fail(
      at,
      `${shown(name)} has the type ${typeSql}, so it can't hold the caller's id. Name another column or another \`identity\`.`,
    );
  }

  function readClaim(span: TextSpan): SessionValue | null {
    // A namespaced claim is a URL, whose dots are part of its name.
    const parts = /^\w+:\/\/\S+$/.test(span.text) ? [span] : split(span, ".");
    const bad = parts.find(({ text }) => unquote(text) === null && !/^[^\s"'(),>]+$/.test(text));
    if (bad) return fail(bad, `Expected the path of a claim, such as \`jwt:app_metadata.org_id\`.${indentHint(span)}`);
    const path = parts.map(({ text }) => unquote(text) ?? text);
    if (path[0] === "user_metadata") warn(span, "Callers choose their own user_metadata");
    return { kind: "jwt", path };
  }

  function readSetting(span: TextSpan): SessionValue | null {
    if (!/^[\p{L}_][\p{L}\p{N}_$]*(\.[\p{L}_][\p{L}\p{N}_$]*)+$/u.test(span.text)) {
      return fail(span, `Expected the name of a custom setting, such as \`setting:app.tenant_id\`.${indentHint(span)}`);
    }
    if (/^request\.(header|cookie)/i.test(span.text)) warn(span, "Callers choose their own headers and cookies");
    return { kind: "setting", name: span.text };
  }

  function warn(at: TextRange, reason: string): void {
    problems.push({ at, message: `${reason}, so by this identity anyone can own any row.`, warning: true });
  }

  function readMember(span: TextSpan, table: Relation, column: number | null): Tie | null {
    const form = /^((?:"[^"]*"|[^"(])+)\(((?:"[^"]*"|[^")])*)\)\s*(where\b|$)/i.exec(span.text);
    const [head = "", name = "", list = "", where] = form ?? [];
    const [tenantName, userName, extra] = split(slice(span, name.length + 1, name.length + 1 + list.length), ",");
    if (form === null || !tenantName || !userName || extra) {
      return fail(
        span,
        `Expected \`member:table(tenant_column, user_column)\`, and then perhaps \`where …\`.${indentHint(span)}`,
      );
    }
    const filter = where ? readFragment(slice(span, head.length), catalog, problems) : null;
    const target = resolveRelation(slice(span, 0, name.length), catalog, problems);
    if (target === null) return null;
    const tenant = resolveColumn(tenantName, target, problems);
    const user = uidTie(target, resolveColumn(userName, target, problems), userName);

    const subject = (member: string, row: string, taken?: ReadonlySet<string>): RuleSubject => ({
      rows: [
        { table: target, alias: member },
        { table, alias: row },
      ],
      owner: "An identity says what `owner` means, so it can't use that word.",
      taken,
    });
    const sample = filter && expand(filter, subject(target.name, rowOf(table).alias), reading.environment);
    if (where && !(filter && sample && recordExpansion(reading, sample, filter.span, false))) return null;
    if (column === null || tenant === null || user?.kind !== "session") return null;
    return {
      kind: "member",
      link: { columns: [column], target, targetColumns: [tenant] },
      user,
      where:
        filter &&
        ((member, row, taken) => {
          const { branches, problems: late } = expand(filter, subject(member, row, taken), reading.environment);
          problems.push(...late);
          return branches === null ? sqlOf("false", "atom") : joined("or", branches);
        }),
    };
  }

  function readParent(
    span: TextSpan,
    table: Relation,
    column: number | null,
    children: readonly Relation[],
  ): Tie | null {
    const target = resolveTable(span, catalog, problems);
    if (target === null) return null;
    const chain = [...children, table];
    const name = intentName(target);
    if (chain.includes(target)) {
      const cycle = [...chain.slice(chain.indexOf(target)), target].map(intentName).join(" → ");
      return fail(span, `These parents go round in a circle: ${cycle}.`);
    }
    if (chain.length > MAX_PARENT_DEPTH) return fail(span, "This chain of parents is too long.");
    if (!hasTenant(keysOf.get(target))) return fail(span, `Say who owns ${shown(name)}: [${name}] needs a \`tenant\`.`);
    const owner = ownerOf(target, chain);
    if (column === null) return null;
    const link = parentLink(table, column, target);
    if (link === null) {
      return fail(
        span,
        `${shown(must(table.columns[column]).name)} has no foreign key to ${shown(name)}, nor has that table a primary key of one column.`,
      );
    }
    return owner && { kind: "parent", link, ties: owner.ties };
  }

  for (const { table, keys } of sections) {
    const identity = keys.identity?.value;
    if (table !== null && hasTenant(keys)) ownerOf(table, []);
    else if (identity?.text && keys.tenant === undefined && !isUid(identity)) {
      fail(identity, "An `identity` needs a `tenant`, which names the column that it is about.");
    }
  }
  return owners;
}

/** An empty `tenant =` means none. */
function hasTenant(keys: TableKeys | undefined): boolean {
  return keys?.tenant !== undefined && keys.tenant.value?.text !== "";
}

function isUid({ text }: TextSpan): boolean {
  return /^(auth\.)?uid(\(\))?$/i.test(text);
}

function parentLink(table: Relation, column: number, target: Relation): Link | null {
  const keys = table.foreignKeys.filter((key) => key.columns.includes(column));
  const [key] = keys.filter((k) => k.target === target.oid).sort((a, b) => a.columns.length - b.columns.length);
  if (key !== undefined) return { columns: key.columns, target, targetColumns: key.targetColumns };
  const [primary, more] = target.uniqueKeys.find((k) => k.primary)?.columns ?? [];
  return typeof primary === "number" && more === undefined
    ? { columns: [column], target, targetColumns: [primary] }
    : null;
}
