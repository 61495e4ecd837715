import type { Witness, WitnessAction, WitnessColumn, WitnessRow } from "../../core/types";
import { js } from "./javascript";
import { requiredFilter, type TableAction, Unsendable } from "./sendable";

const CONTENT = 'new Blob(["hello"])';

const rowOf = (values: readonly WitnessColumn[]): WitnessRow =>
  Object.fromEntries(values.map(({ column, kind, text }) => [column, kind === "null" ? null : text]));

/** The request for a file in a public bucket, which needs no token. */
export function publicDownload({ bucket, path }: Extract<WitnessAction, { kind: "download" }>): string {
  return `fetch(supabase.storage.from(${js(bucket)}).getPublicUrl(${js(path)}).data.publicUrl)`;
}

/** A statement on `storage.objects` as a call of the Storage API. */
export function storageCall(action: TableAction, witness: Witness, me: string | null): string {
  const on = ({ bucket_id: bucket, name }: WitnessRow): [bucket: string, path: string] => {
    if (!bucket || !name)
      throw new Unsendable("The attack is on a file with no bucket or no name, which Storage needs.");
    return [`supabase.storage.from(${js(bucket)})`, js(name, me)];
  };
  if (action.kind === "insert") {
    const [only, ...others] = action.rows;
    if (!only || others.length > 0)
      throw new Unsendable("The attack stores several files at once, which Storage can't.");
    const [bucket, path] = on({ ...witness.row, ...rowOf(only) });
    return `${bucket}.upload(${path}, ${CONTENT})`;
  }
  const wanted = rowOf(action.kind === "select" ? action.where : requiredFilter(action.where));
  const files = witness.seed.filter(
    ({ table, row }) =>
      table === "storage.objects" && Object.entries(wanted).every(([key, value]) => row[key] === value),
  );
  const file = { ...((files.find(({ target }) => target) ?? files[0])?.row ?? witness.row), ...wanted };
  const [bucket, path] = on(file);
  if (action.kind === "delete") return `${bucket}.remove([${path}])`;
  if (action.kind === "select") return `${bucket}.download(${path})`;
  const moved = { ...file, ...rowOf(action.set) };
  if (moved.name === file.name && moved.bucket_id === file.bucket_id) return `${bucket}.update(${path}, ${CONTENT})`;
  const elsewhere = moved.bucket_id === file.bucket_id ? "" : `, ${js({ destinationBucket: moved.bucket_id })}`;
  return `${bucket}.move(${path}, ${on(moved)[1]}${elsewhere})`;
}
