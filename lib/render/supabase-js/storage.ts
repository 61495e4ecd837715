import type { Witness, WitnessRow } from "../../core/types";
import { js } from "./javascript";
import { needed } from "./rest";
import { type Statement, Unsendable, type Values } from "./statement";

const CONTENT = 'new Blob(["hello"])';

const rowOf = (values: Values): WitnessRow =>
  Object.fromEntries([...values].map(([column, { kind, text }]) => [column, kind === "null" ? null : text]));

/** The request of a step that fetches a file from a public bucket, which is no SQL. Null for any other step. */
export function publicDownload(query: string): string | null {
  const [, bucket, path] = /^GET \/storage\/v1\/object\/public\/([^/]*)\/(.*)$/s.exec(query) ?? [];
  return path === undefined
    ? null
    : `fetch(supabase.storage.from(${js(bucket)}).getPublicUrl(${js(path)}).data.publicUrl)`;
}

/** A statement on `storage.objects` as a call of the Storage API. */
export function storageCall(
  statement: Exclude<Statement, { kind: "call" }>,
  witness: Witness,
  me: string | null,
): string {
  const on = ({ bucket_id: bucket, name }: WitnessRow): [bucket: string, path: string] => {
    if (!bucket || !name)
      throw new Unsendable("The attack is on a file with no bucket or no name, which Storage needs.");
    return [`supabase.storage.from(${js(bucket)})`, js(name, me)];
  };
  if (statement.kind === "insert") {
    const [only, ...others] = statement.rows;
    if (!only || others.length > 0)
      throw new Unsendable("The attack stores several files at once, which Storage can't.");
    const [bucket, path] = on({ ...witness.row, ...rowOf(only) });
    return `${bucket}.upload(${path}, ${CONTENT}${statement.conflict?.updates ? ", { upsert: true }" : ""})`;
  }
  const wanted = rowOf(statement.kind === "select" ? statement.filter : needed(statement.filter));
  const files = witness.seed.filter(
    ({ table, row }) =>
      table === "storage.objects" && Object.entries(wanted).every(([key, value]) => row[key] === value),
  );
  const file = { ...((files.find(({ target }) => target) ?? files[0])?.row ?? witness.row), ...wanted };
  const [bucket, path] = on(file);
  if (statement.kind === "delete") return `${bucket}.remove([${path}])`;
  if (statement.kind === "select") return `${bucket}.download(${path})`;
  const moved = { ...file, ...rowOf(statement.values) };
  if (moved.name === file.name && moved.bucket_id === file.bucket_id) return `${bucket}.update(${path}, ${CONTENT})`;
  const elsewhere = moved.bucket_id === file.bucket_id ? "" : `, ${js({ destinationBucket: moved.bucket_id })}`;
  return `${bucket}.move(${path}, ${on(moved)[1]}${elsewhere})`;
}
