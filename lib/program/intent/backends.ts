/** Tells the roles that end users act as from those of an app's own jobs, monitoring and administrators. */

import { isIdentifier, isSymbol, tokenize } from "../../core/sql/tokens";
import { COMMANDS } from "../../core/types";
import { appRoutines } from "../../schema/catalog/lookup";
import { hasPrivilege, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Policy, Relation, Role } from "../../schema/catalog/types";
import { parseName } from "../vocabulary/name";

/** What tells one caller from another on plain Postgres. */
const IDENTITY_SOURCES = ["current_setting", "current_user", "current_role", "session_user"];
/** Nothing but its name shows that a role serves visitors. */
const ANONYMOUS = /anon|guest|visitor|(^|_)public(_|$)/i;

/**
 * A backend has unconditional access of its own, beside a role whose policies test an identity. A role that is not
 * clearly a backend stays a caller, because leaving out a caller would hide its leaks.
 */
export function backendsAmong(roles: readonly Role[], relations: readonly Relation[], catalog: Catalog): Role[] {
  const testsIdentity = identityTest(catalog);
  const policies = relations.flatMap((relation) => relation.policies).filter(({ permissive }) => permissive);
  const ownPolicies = (role: Role): Policy[] => policies.filter((policy) => namesDatabaseRole(policy, role));
  /** For each command on each table where row-level security binds the role, the policies that can admit it. */
  const accessOf = (role: Role): Policy[][] =>
    relations
      .filter((relation) => rlsApplies(catalog, role.name, relation))
      .flatMap((relation) =>
        COMMANDS.filter((command) => hasPrivilege(catalog, role.name, relation, command)).map((command) =>
          policiesFor(catalog, role.name, relation, command).map(({ policy }) => policy),
        ),
      );
  const isEndUser = (role: Role): boolean => {
    if (ownPolicies(role).some(testsIdentity)) return true;
    // Policies for PUBLIC test every role's identity. A backend has overridden most of them with its own.
    const tested = accessOf(role).filter((applying) => applying.some(testsIdentity));
    const overridden = tested.filter((applying) => applying.some((one) => namesDatabaseRole(one, role) && isOpen(one)));
    return tested.length > 0 && overridden.length * 2 <= tested.length;
  };
  const endUsers = roles.filter(isEndUser);
  const isServedByApi = (role: Role): boolean =>
    [...catalog.roles.values()].some(
      (login) =>
        login.origin === "app" &&
        !login.superuser &&
        switchesTo(login, role) &&
        (/authenticator/i.test(login.name) || endUsers.some((user) => switchesTo(login, user))),
    );
  const isBackend = (role: Role): boolean =>
    endUsers.length > 0 &&
    !endUsers.includes(role) &&
    ownPolicies(role).every(isOpen) &&
    !ANONYMOUS.test(role.name) &&
    !isServedByApi(role);
  // An API may serve an administrators' role too, which only a token that says so can reach.
  const isAdministrator = (role: Role): boolean =>
    parseName(role.name).mentions("administrator") && !ownPolicies(role).some(testsIdentity);
  const backends = roles.filter((role) => isBackend(role) || isAdministrator(role));
  return backends.length < roles.length ? backends : [];
}

/** Whether the policy is for this role or a group of it, and not only for PUBLIC. */
export function namesDatabaseRole({ roles }: Policy, role: Role): boolean {
  return roles.some((name) => name !== "public" && role.inherits.has(name));
}

function isOpen({ permissive, using, withCheck }: Policy): boolean {
  return permissive && [using, withCheck].every((clause) => clause === null || clause.sql === "true");
}

/** An authenticator takes a role with SET ROLE, and doesn't inherit its rights. */
function switchesTo(login: Role, role: Role): boolean {
  return login.memberOf.has(role.name) && !login.inherits.has(role.name);
}

/** Whether a policy depends on who is asking, in its own text or in the functions that it calls. */
function identityTest(catalog: Catalog): (policy: Policy) => boolean {
  const routines = appRoutines(catalog);
  const bodies = routines.map(({ name, source }) => ({ name, words: namesUsedIn(source?.definition ?? "") }));
  const sources = new Set(IDENTITY_SOURCES);
  for (const source of sources) for (const { name, words } of bodies) if (words.has(source)) sources.add(name);
  const answers = new Map<Policy, boolean>();
  return (policy) => {
    const answer =
      answers.get(policy) ??
      [...namesUsedIn(`${policy.using?.sql} ${policy.withCheck?.sql}`)].some((name) => sources.has(name));
    answers.set(policy, answer);
    return answer;
  };
}

/** The functions that the SQL calls and the identity keywords that it uses, also within a quoted body. */
function namesUsedIn(sql: string): Set<string> {
  const tokens = tokenize(sql).flatMap((token) => (token.kind === "string" ? tokenize(token.value) : [token]));
  const used = tokens.filter(
    (token, at) => isIdentifier(token) && (isSymbol(tokens[at + 1], "(") || IDENTITY_SOURCES.includes(token.value)),
  );
  return new Set(used.map(({ value }) => value));
}
