/** The claims that Supabase puts in every token, with the values that a replay gives them. */

const TIMES = { iat: 1_767_225_600, exp: 4_102_444_800 };

/** Any issuer's token for a signed-in user has these claims. */
export const REQUIRED_CLAIMS: Readonly<Record<string, number>> = TIMES;

export const ANONYMOUS_TOKEN: Readonly<Record<string, unknown>> = { iss: "supabase", ...TIMES };

export function usualToken(email: string): Record<string, unknown> {
  return {
    aud: "authenticated",
    email,
    phone: "",
    app_metadata: { provider: "email", providers: ["email"] },
    user_metadata: {},
    aal: "aal1",
    amr: [{ method: "password", timestamp: TIMES.iat }],
    session_id: "99999999-9999-4999-8999-999999999999",
    is_anonymous: false,
    iss: "https://example.supabase.co/auth/v1",
    ...TIMES,
  };
}
