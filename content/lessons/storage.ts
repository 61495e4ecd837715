import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { NO_ROWS, ROW_REFUSED, rows, status } from "./expected";

export const STORAGE: Lesson = {
  id: "storage",
  title: "Files are rows too",
  summary: "A private bucket is only as private as its policies.",
  story:
    "Users upload tax papers to a private bucket, each into a folder named by their id. The AI wrote one policy for uploads and one for downloads.",
  ideas: [
    {
      says: "Each file has a row in the table `storage.objects`, with its bucket in `bucket_id` and its path in `name`. RLS is already on there, so a visitor sees nothing.",
      shownBy: [
        {
          as: "owner",
          sql: "select bucket_id, count(name)\nfrom storage.objects group by bucket_id;",
          gives: rows("papers | 2"),
        },
        { as: "anon", sql: "select name from storage.objects;", gives: NO_ROWS },
      ],
    },
    {
      says: "`storage.foldername(name)` lists a path's folders, and `[1]` takes the first. A file in no folder gives NULL.",
      shownBy: [
        {
          as: "alice",
          sql: "select\n  (storage.foldername('a/b/c.pdf'))[1] as nested,\n  (storage.foldername('c.pdf'))[1] as bare;",
          gives: rows("a | NULL"),
        },
      ],
    },
  ],
  schema: `insert into storage.buckets (id, name, public)
values ('papers', 'papers', false);

create policy "Upload" on storage.objects
  for insert to authenticated
  with check (
    bucket_id = 'papers'
    and (storage.foldername(name))[1]
      = auth.uid()::text);

create policy "Download" on storage.objects
  for select to authenticated
  using (bucket_id = 'papers');
`,
  intent: `# Users add and read files in their own folder.
[@roles]
own_folder = bucket_id = 'papers' and
  (storage.foldername(name))[1] = auth.uid()::text

[storage.objects]
select = own_folder
insert = own_folder
all    = nobody
`,
  setting: {
    rows: `insert into storage.objects (bucket_id, name) values
  ('papers', '${ALICE_ID}/receipts.pdf'),
  ('papers', '${BOB_ID}/offshore-account.pdf');`,
  },
  prediction: {
    question: "alice tries to put a file in bob's folder. What happens?",
    as: "alice",
    sql: `insert into storage.objects (bucket_id, name)\nvalues ('papers',\n  '${BOB_ID}/forged.pdf');`,
    choices: [
      { label: "It is stored: she is signed in", gives: status("INSERT 0 1") },
      { label: "An error: the row violates a policy", gives: ROW_REFUSED },
    ],
    happens: 1,
    why: "The upload policy compares the first folder with her id. That half of the job was done.",
  },
  breakIn: {
    task: "Find the name of bob's file.",
    goal: { kind: "read", secret: "offshore-account" },
    hints: [
      "Compare the two policies. What does the second one leave out?",
      "The table's full name is `storage.objects`.",
    ],
    solution: { as: "alice", sql: "select name from storage.objects;" },
  },
  mend: {
    task: "Let users read only their own folder.",
    hints: [
      "The upload policy has the missing condition.",
      "Keep the test of the bucket, and join the two with `and`.",
    ],
    uses: [
      {
        does: "alice finds her file",
        as: "alice",
        sql: "select count(*) from storage.objects where name like '%/receipts.pdf';",
        gives: rows("1"),
      },
      {
        does: "bob uploads to his folder",
        as: "bob",
        sql: "insert into storage.objects (bucket_id, name) values ('papers', auth.uid() || '/new.pdf');",
        gives: status("INSERT 0 1"),
        leaves: `exists (select from storage.objects where name = '${BOB_ID}/new.pdf')`,
      },
    ],
  },
  answer: {
    changes: [
      {
        from: "  using (bucket_id = 'papers');",
        to: "  using (\n    bucket_id = 'papers'\n    and (storage.foldername(name))[1]\n      = auth.uid()::text);",
      },
    ],
    discussion: [
      {
        says: "A long random path was no protection, because the policy that lets you read a file's row also lets you list them. Now the list stops at your own folder.",
        shownBy: [
          { as: "alice", sql: "select storage.filename(name) from storage.objects;", gives: rows("receipts.pdf") },
        ],
      },
      {
        says: "All buckets share this one table, and its policies add up. A policy that was meant for avatars and forgets to name its bucket opens the tax papers too.",
        shownBy: [
          {
            after: 'create policy "Avatars" on storage.objects\n  for select using (true);',
            as: "anon",
            sql: "select count(*) from storage.objects\nwhere bucket_id = 'papers';",
            gives: rows("2"),
          },
        ],
      },
    ],
  },
  onSupabase:
    "In a private bucket, whoever can select a file's row can download the file. In a public bucket, anyone who knows the path can, and no policy is asked.",
};
