// Solves "album-visibility" on the scratch database alone, amid mistakes that must not become part of its answer.
import assert from "node:assert/strict";
import pg from "pg";

async function connected(work) {
  const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
  await client.connect();
  await work(client);
  await client.end();
}

await connected(async (client) => {
  await client.query("begin; delete from albums; rollback");
  await assert.rejects(client.query("drop table albums; select 1 / 0"));
  await assert.rejects(client.query("copy albums from stdin"), /Use INSERT/);
  await client.query("begin");
  await client.query("delete from albums");
  await assert.rejects(client.query("select $1::integer", ["one"]));
  await client.query("commit");
  await client.query("set role anon");
  assert.deepEqual((await client.query("select title from albums")).rows, [{ title: "Harvest" }]);
});

await connected(async (client) => {
  await client.query(
    "alter table albums add visibility text not null default 'private' check (visibility in ('public', 'private'))",
  );
  await client.query("update albums set visibility = $1 where is_private = $2 and title <> '$1'", ["public", false]);
  await client.query("alter policy shared on albums using (visibility = 'public'); alter table albums drop is_private");
  await client.query("begin; drop table albums");
});
