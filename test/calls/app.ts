import type { SourceFile } from "../../lib/core/types";

const CLIENT = `import { createClient } from "@supabase/supabase-js";
export const supabase = createClient(import.meta.env.VITE_URL, import.meta.env.VITE_ANON_KEY);`;

/** An app with one call on each line of `src/calls.ts`, so that line N is the Nth call. */
export function appWith(calls: readonly string[], { signsIn = true } = {}): SourceFile[] {
  const lines = calls.map((call, index) => `export const call${index} = async (v) => await supabase.${call};`);
  return [
    { name: "src/client.ts", text: CLIENT + (signsIn ? "\nsupabase.auth.getUser();" : "") },
    { name: "src/calls.ts", text: `${lines.join("\n")}\nimport { supabase } from "./client";` },
  ];
}

/** An edge function that holds the service key. */
export function serverWith(calls: readonly string[]): SourceFile {
  const text = `import { createClient } from "npm:@supabase/supabase-js";
    const admin = createClient(Deno.env.get("SUPABASE_URL"), Deno.env.get("SUPABASE_SERVICE_ROLE_KEY"));
    Deno.serve(async (v) => { await admin.auth.getUser(v.token); ${calls.map((call) => `await admin.${call};`).join("\n")} });`;
  return { name: "supabase/functions/work/index.ts", text };
}
