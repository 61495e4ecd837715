/** `npm run bench:calls -- FOLDER`: how many calls of the repositories in a folder are read, and how many are decided. */
import { readdir } from "node:fs/promises";
import { parseArgs } from "node:util";
import { nodeAssets } from "../cli/assets";
import { openPath } from "../cli/inputs-on-disk";
import { groupBy } from "../lib/core/collections";
import { UNSUPERVISED } from "../lib/core/progress";
import type { CallResult, CheckRequest, CodeNote, SourceFile } from "../lib/core/types";
import { checkCalls } from "../lib/diagnose/calls/check-calls";
import { prepareAnalysis } from "../lib/diagnose/prepare";
import { readAppCode } from "../lib/program/calls/read";
import type { AppCode } from "../lib/program/calls/types";
import { loadSchema } from "../lib/schema/database/load";
import { Sandbox } from "../lib/schema/database/sandbox";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: "" }, "read-only": { type: "boolean" }, verbose: { type: "boolean" } },
});
const [folder = "."] = positionals;
const sandbox = values["read-only"] ? null : await Sandbox.boot(await nodeAssets());

const LOOKS_LIKE_CALL = /^(?!\s*(\/\/|\*)).*(?<!Array|Buffer|Readable)\.(from|rpc)(<.*>)?\(/;

const placeOf = ({ location }: Pick<CodeNote, "location">): string =>
  `${location.file}:${location.line}:${location.column}`;

async function statusesOf(request: CheckRequest): Promise<{ results: readonly CallResult[]; seconds: number }> {
  const loaded = sandbox && (await loadSchema(sandbox, request, UNSUPERVISED));
  const analysis = loaded && (await prepareAnalysis(loaded, request, UNSUPERVISED)).analysis;
  const start = process.cpuUsage();
  const results = loaded && analysis ? (await checkCalls(analysis, loaded, request)).results : [];
  return { results, seconds: Math.round(process.cpuUsage(start).user / 1e5) / 10 };
}

/** A count that doesn't rest on the reader: text that looks like a call, on a line where the reader reports none. */
function unseenIn(sources: readonly SourceFile[], app: AppCode): string[] {
  const seen = groupBy([...app.calls, ...app.unreadCalls], ({ location }) => location.file);
  return sources.flatMap(({ name, text }) =>
    text.split("\n").flatMap((line, index) => {
      const isSeen = seen
        .get(name)
        ?.some(({ location: at }) => at.line <= index + 1 && index < (at.end_line ?? at.line));
      return LOOKS_LIKE_CALL.test(line) && !isSeen ? `${name}:${index + 1}` : [];
    }),
  );
}

const totals = { projects: 0, read: 0, unread: 0, unseen: 0, works: 0, refused: 0, unknown: 0, seconds: 0 };
for (const name of (await readdir(folder)).filter((one) => new RegExp(values.only, "i").test(one))) {
  const project = await openPath(
    name,
    { cwd: folder, stdin: () => process.stdin },
    { readsApp: true, mayLackSql: true },
  );
  const app = readAppCode(project.sources);
  if (!app || app.calls.length + app.unreadCalls.length === 0) continue;
  const { results, seconds } = await statusesOf({ ...project.options, files: project.files, sources: project.sources });
  // A call that is read only in part counts as unread.
  const unread = new Set(app.unreadCalls.map(placeOf));
  const read = new Set(app.calls.map(placeOf).filter((place) => !unread.has(place)));
  const unseen = unseenIn(project.sources ?? [], app);
  const having = (wanted: CallResult["status"]): number => results.filter(({ status }) => status === wanted).length;
  const row = {
    projects: 1,
    read: read.size,
    unread: unread.size,
    unseen: unseen.length,
    works: having("works"),
    refused: having("refused"),
    unknown: having("unknown"),
    seconds,
  };
  for (const key of Object.keys(row) as (keyof typeof row)[]) totals[key] += row[key];
  console.log(name, JSON.stringify(row));
  if (!values.verbose) continue;
  for (const place of unseen) console.log(`  unseen ${place}`);
  for (const location of [...app.exposedKeys, ...app.unguardedKeys]) console.log(`  key ${placeOf({ location })}`);
  for (const note of [...app.unreadCalls, ...app.skippedFiles]) console.log(`  unread ${placeOf(note)} ${note.detail}`);
  for (const call of results.filter(({ detail }) => detail))
    console.log(`  ${call.status} ${placeOf(call)} ${call.method} ${call.name}: ${call.detail}`);
}
console.log("total", JSON.stringify(totals));
await sandbox?.close();
