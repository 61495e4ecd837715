/**
 * In a rule, `auth.uid()` means the user whom the token names. A schema may redefine that function, as those that map
 * another provider's ids do. If the caller can steer the new definition, a rule that called it would be fooled along
 * with the policies, so the rule reads the token itself.
 */
import { isIdentifier, isSymbol, tokenize } from "../../core/sql/tokens";
import { spoofableAuthFunctions } from "../../schema/catalog/auth-functions";
import type { Catalog } from "../../schema/catalog/types";

const CLAIMS = "nullif(current_setting('request.jwt.claims', true), '')::jsonb";
const FROM_TOKEN: Readonly<Record<string, string>> = {
  jwt: CLAIMS,
  uid: `${CLAIMS} ->> 'sub'`,
  role: `${CLAIMS} ->> 'role'`,
  email: `${CLAIMS} ->> 'email'`,
};

/** Returns a function that rewrites a rule's calls of spoofable `auth` functions to read the token. */
export function tokenIdentityOf(catalog: Catalog): (sql: string) => string {
  const spoofable = spoofableAuthFunctions(catalog);
  if (spoofable.length === 0) return (sql) => sql;
  return (sql) =>
    tokenize(sql).reduceRight((text, token, at, tokens) => {
      const [dot, name, open, close] = tokens.slice(at + 1, at + 5);
      const isCall = isIdentifier(token) && token.value === "auth" && isSymbol(dot, ".") && isSymbol(open, "(");
      const routine = isCall && isSymbol(close, ")") ? spoofable.find((one) => one.name === name?.value) : undefined;
      if (!routine) return text;
      const value = `(${FROM_TOKEN[routine.name]})::${catalog.types.get(routine.returnType)?.sql}`;
      return `${text.slice(0, token.start)}(${value})${text.slice(close?.end)}`;
    }, sql);
}
