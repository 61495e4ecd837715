import type { Finding } from "../../core/types";
import { nameOf } from "../../schema/catalog/display-names";
import type { Analysis } from "../../verify/checks/types";
import { appRoutines } from "./bypassing";
import { merged } from "./notice";

const OWN_ADDRESS =
  /auth\.email\(\)|(auth\.jwt\(\)|request\.jwt\.claims')[^=;>]{0,40}>>?\s*'email'|request\.jwt\.claim\.email|\bemail\b[^;]{0,40}\bfrom\s+auth\.users\b|\bauth\.users\b[^;]{0,160}\bemail\b/i;

/** Tables whose policies go by the caller's email address, themselves or in a function. */
export function accessByEmail(analysis: Analysis): Finding[] {
  const { catalog, program, effects, platform } = analysis.schema;
  if (platform !== "supabase") return [];
  const tables = [...catalog.relations.values()].flatMap((table) => {
    const policy = table.policies.find(({ using, withCheck }, index) => {
      const code = program.relations.get(table.oid)?.policies[index];
      const helpers = [code?.using, code?.withCheck].flatMap((expr) =>
        expr ? appRoutines(analysis, effects.of(expr)) : [],
      );
      return [using?.sql, withCheck?.sql, ...helpers.map(({ source }) => source?.definition)].some(
        (sql) => sql && OWN_ADDRESS.test(sql),
      );
    });
    return policy && table.rlsEnabled ? [{ name: nameOf(table), location: policy.location }] : [];
  });
  return merged("email-access", tables, {
    one: (name) => `Access to ${name} goes by email address, so email confirmation must be on`,
    many: (count) => `Access to ${count} tables goes by email address, so email confirmation must be on`,
    why: 'Anyone can sign up with an address that has no account yet. Unless "Confirm email" is on in the authentication settings, they get what was meant for its real owner.',
  });
}
