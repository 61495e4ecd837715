import { App } from "@supabase/lite";
import { createPgliteConnection } from "@supabase/lite/pglite";

/** Node 20 has no WebSocket, and no test opens a channel. */
const NO_REALTIME = { transport: class {} as never };

/** Supabase's own reimplementation of its API. It runs in this process, and its clients send nothing over a network. */
export async function startSupabaseLite() {
  const connection = await createPgliteConnection();
  const auth = { enabled: true, jwt_secret: "a secret for tests only, of 32 letters" };
  const app = new App({ connection, auth, options: { server: { apiKeys: false } } });
  await app.ensureSystemSchema();
  const visitor = () =>
    app.getClient({ auth: { persistSession: false, autoRefreshToken: false }, realtime: NO_REALTIME });
  // The first request on a schema with row-level security creates the API's roles, and grants them every table. A later REVOKE then holds.
  await connection.driver.exec(
    "create table first_request (id int); alter table first_request enable row level security",
  );
  await visitor().from("first_request").select();
  return {
    async sql(text: string) {
      await connection.driver.exec(text);
      await connection.clearSchemaCache();
    },
    async signUp(email: string) {
      const client = visitor();
      const { data, error } = await client.auth.signUp({ email, password: "correct horse" });
      if (!data.user || error) throw error;
      return { client, user: data.user };
    },
    close: () => connection.close(),
  };
}
