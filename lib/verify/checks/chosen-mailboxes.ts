/** Anyone can have an address with any name before the `@`, so a declared rule that trusts that name keeps nobody out. */

import { hooksOf } from "../encode/token-issuer";
import { ISSUED_CLAIMS } from "../encode/token-refresh";
import type { CellVerifier } from "./cell-verifier";
import { trustingCode } from "./chosen-settings";

const LOCAL_PART = /\bsplit_part\s*\([^;@]*email[^;@]*'@'(::text)?\s*,\s*1\s*\)/i;
/** In code that reads the caller's address, which may have passed through a variable: a part before the `@`, or any domain. */
const ANY_DOMAIN = /\bsplit_part\s*\([^;@]*'@'(::text)?\s*,\s*1\s*\)|'@%'/i;
const CLAIM_NAME = /(?<=['{,])\w+(?=['},])/g;

export function checkChosenMailboxes(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  if (analysis.schema.platform !== "supabase" || verifier.isPastProof) return;
  const trusting = trustingCode(analysis, cell);
  if (!/\bjwt\b|auth\.email/.test(trusting)) return;
  const read = new Set(trusting.match(CLAIM_NAME));
  const hook = hooksOf(analysis.schema).find(
    ({ routine, code }) =>
      !analysis.schema.trusted.has(routine.oid) &&
      claimsFromLocalPart(code.toLowerCase()).some((name) => read.has(name)),
  )?.routine;
  if (!hook && !(/email/.test(trusting) && ANY_DOMAIN.test(trusting))) return;
  const source = hook ? `a claim that ${hook.name}() takes from the part` : "the part";
  const explanation = `This rule trusts ${source} of the email address before the @. Anyone can sign up with the same name at another domain.`;
  const opaque = { what: "a chosen address", location: (hook ?? cell.table).location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

/** The custom claims that a hook names in one statement with the local part, or with a variable that is assigned it. */
function claimsFromLocalPart(code: string): string[] {
  const statements = code.split(";");
  const taking = statements.filter((statement) => LOCAL_PART.test(statement));
  const variables = taking.flatMap((statement) => /(\w+)\s*(?:text\s*)?:=\s*(?!\s|jsonb?_)/.exec(statement)?.[1] ?? []);
  const using = statements.filter((statement) => statement.match(/\w+/g)?.some((word) => variables.includes(word)));
  return [...taking, ...using]
    .flatMap((statement) => statement.match(CLAIM_NAME) ?? [])
    .filter((name) => name !== "claims" && !ISSUED_CLAIMS.includes(name));
}
