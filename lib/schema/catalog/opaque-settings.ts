const [ON, OFF] = [/^(on|true|yes|1)$/i, /^(off|false|no|0)$/i];

/** The settings that change what stored code does or who runs it, each with the values that proofs don't allow for. */
const UNUSUAL_VALUES: Readonly<Record<string, RegExp>> = {
  role: /^(?!none$)/i,
  session_replication_role: /^replica$/i,
  transform_null_equals: ON,
  array_nulls: OFF,
  "plpgsql.check_asserts": OFF,
  "plpgsql.variable_conflict": /^use_/i,
  "request.jwt.claim": /./,
  "request.jwt.claims": /./,
  "request.jwt.claim.sub": /./,
  "request.jwt.claim.role": /./,
  "request.jwt.claim.email": /./,
  "pgrst.db_anon_role": /^(authenticated|service_role|postgres)$/,
  "pgrst.jwt_role_claim_key": /user_metadata/,
};

export const OPAQUE_SETTINGS = Object.keys(UNUSUAL_VALUES);

export function isUnusualSetting(name: string, value: string): boolean {
  return UNUSUAL_VALUES[name.toLowerCase()]?.test(value) ?? false;
}
