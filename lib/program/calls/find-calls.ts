/** Finds a module's calls on tables, functions and buckets. */

import type * as t from "@babel/types";
import type { CodeNote } from "../../core/types";
import { namesPowerfulRole } from "../vocabulary/values";
import { foldersOf, payloadOf, type ReaderContext } from "./arguments";
import { commonKey, isServiceKey } from "./clients";
import type { AppModule } from "./modules";
import { chainAfter, readQueryChain } from "./query-chain";
import type { CodeSides } from "./sides";
import {
  ancestorNodes,
  asMethodCall,
  enclosingFunction,
  functionName,
  isFunctionNode,
  type MethodCall,
  methodCalledOn,
} from "./syntax";
import type { AppCall, StorageCall, TableCall } from "./types";
import { type JsValue, mergedObject, soleString, stringsIn, truthiness } from "./values";

const TABLE_METHODS: ReadonlySet<string> = new Set(["select", "insert", "upsert", "update", "delete"]);
const STORAGE_METHODS = new Map<string, StorageCall["operation"]>([
  ["upload", "insert"],
  ["createSignedUploadUrl", "insert"],
  ["copy", "insert"],
  ["update", "upsert"],
  ["move", "update"],
  ["remove", "delete"],
  ["getPublicUrl", "public-url"],
  ...["download", "list", "listV2", "info", "exists", "createSignedUrl", "createSignedUrls"].map(
    (method) => [method, "select"] as const,
  ),
]);
const WRITES: ReadonlySet<string> = new Set(["insert", "upsert", "update", "rpc"]);
/** No table, function or bucket has a longer name. */
const LONGEST_NAME = 100;
const NAMED_LIKE_CLIENT = /supabase|client|\b(db|sb)\b/i;
const NAMED_LIKE_SERVICE = /admin|service_?(role|client)/i;

type Builder = Extract<JsValue, { kind: "table" | "bucket" }>;
type Site = Pick<AppCall, "location" | "side" | "key" | "followsWrite" | "within" | "mayBeAdmins">;

export class CallFinder {
  readonly calls: AppCall[] = [];
  readonly createdBuckets: (string | null)[] = [];
  private readonly unread: CodeNote[] = [];
  /** The `.from()` calls on a known client, and those of them that some method was found for. */
  private readonly builders = new Set<t.Node>();
  private readonly used = new Set<t.Node>();
  private readonly writers = new Set<t.Node | undefined>();

  constructor(
    private readonly context: ReaderContext,
    private readonly sides: CodeSides,
  ) {}

  get unreadCalls(): CodeNote[] {
    const detail = "The query is built in code that could not be followed.";
    const unused = [...this.builders].filter((node) => !this.used.has(node));
    return [...this.unread, ...unused.map((node) => ({ location: this.context.modules.locate(node), detail }))];
  }

  get hasLooseBuilders(): boolean {
    return [...this.builders].some((node) => methodCalledOn(node) === null);
  }

  search({ nodes }: AppModule): void {
    const { local, global } = this.context;
    for (const call of nodes.flatMap((node) => asMethodCall(node) ?? [])) {
      const { method, receiver, node, args } = call;
      if (method === "rpc") this.readRpc(call);
      else if (method === "createBucket") {
        const { strings, isPartial } = stringsIn(global.evaluate(args[0]));
        this.createdBuckets.push(...strings, ...(isPartial ? [null] : []));
      } else if (method === "from") {
        const isOnClient = (value: JsValue): boolean =>
          value.kind === "bucket" || (value.kind === "table" && value.client !== null);
        if (local.evaluate(node).some(isOnClient)) this.builders.add(node);
      } else if (TABLE_METHODS.has(method) || STORAGE_METHODS.has(method)) {
        // Following callers is slow, so it waits until the receiver is known to be a builder.
        if (local.evaluate(receiver).some(({ kind }) => kind === "table" || kind === "bucket")) this.readBuilder(call);
      }
    }
  }

  private readBuilder(call: MethodCall): void {
    const { local, global } = this.context;
    const buildersBy = (evaluator: typeof local): Builder[] =>
      evaluator
        .evaluate(call.receiver)
        .filter((value): value is Builder => value.kind === "table" || value.kind === "bucket");
    const traced = buildersBy(global);
    const builders = traced.length > 0 ? traced : buildersBy(local);
    const isStorage = builders.some(({ kind }) => kind === "bucket");
    const operation = STORAGE_METHODS.get(call.method);
    if (isStorage ? !operation : !TABLE_METHODS.has(call.method)) return;
    for (const { from } of builders) this.used.add(from);
    const clients = builders.flatMap(({ client }) => client ?? []);
    const site = this.siteOf(call, clients, asMethodCall(builders[0]?.from)?.receiver ?? call.receiver);
    const given = builders.flatMap(({ from, frame }) => global.evaluate(asMethodCall(from)?.args[0], frame));
    const names = this.namesIn(given, site, isStorage ? "bucket" : "table");
    if (isStorage && operation) {
      this.calls.push(...names.map((name) => ({ ...site, name, ...this.storageCall(call, operation) })));
      return;
    }
    const schema = this.schemaOf(clients, site);
    if (schema !== null) this.calls.push(...names.map((name) => ({ ...site, schema, name, ...this.tableCall(call) })));
  }

  private tableCall(call: MethodCall): Omit<TableCall, keyof Site | "schema" | "name"> {
    const method = call.method as TableCall["method"];
    const { properties, isOpen } = mergedObject(this.context.local.evaluate(call.args[1]));
    const target = properties.get("onConflict");
    const columns = target ? (soleString(target.values())?.split(",") ?? null) : isOpen ? null : [];
    const conflict = {
      columns: columns?.map((column) => column.trim().replace(/^"(.*)"$/, "$1")) ?? null,
      ignoresDuplicates:
        truthiness(properties.get("ignoreDuplicates")?.values() ?? [{ kind: "literal", value: false }]) !== false,
    };
    return {
      kind: "table",
      method,
      ...readQueryChain(this.context, call),
      payload: method === "select" || method === "delete" ? null : payloadOf(this.context, call.args[0]),
      conflict: method === "upsert" ? conflict : null,
    };
  }

  private storageCall(
    { method, args }: MethodCall,
    operation: StorageCall["operation"],
  ): Omit<StorageCall, keyof Site | "name"> {
    const options = mergedObject(this.context.local.evaluate(args[method === "upload" ? 2 : 1]));
    const overwrites = operation === "insert" && truthiness(options.properties.get("upsert")?.values() ?? []) === true;
    const path = method === "copy" ? args[1] : args[0];
    return {
      kind: "storage",
      method,
      operation: overwrites ? "upsert" : operation,
      folders: foldersOf(this.context, path),
    };
  }

  private readRpc(call: MethodCall): void {
    const { global, modules } = this.context;
    const receivers = global.evaluate(call.receiver);
    const clients = receivers.filter((value) => value.kind === "client");
    const isUntraced = receivers.some(({ kind }) => kind === "unknown" || kind === "external");
    if (clients.length === 0 && !(isUntraced && NAMED_LIKE_CLIENT.test(modules.sourceOf(call.receiver)))) return;
    const site = this.siteOf(call, clients, call.receiver);
    const names = this.namesIn(global.evaluate(call.args[0]), site, "function");
    const schema = this.schemaOf(clients, site);
    const own = payloadOf(this.context, call.args[1]);
    // Which arguments go with which of several names is not known.
    const payload =
      names.length > 1 ? { fields: own.fields.map((field) => ({ ...field, isOptional: true })), isOpen: true } : own;
    if (schema !== null)
      this.calls.push(
        ...names.map((name) => ({ ...site, kind: "rpc" as const, method: "rpc", schema, name, payload })),
      );
  }

  private siteOf({ node, method }: MethodCall, clients: readonly Pick<AppCall, "key">[], receiver: t.Node): Site {
    const { modules } = this.context;
    const { file } = modules.of(node);
    const side = this.sides.of(node);
    const traced = commonKey(clients.map(({ key }) => key));
    const isNamedService = clients.length === 0 && NAMED_LIKE_SERVICE.test(modules.sourceOf(receiver));
    const untraced =
      side === "browser" && !clients.some(({ key }) => key === "service")
        ? "user"
        : isNamedService
          ? "service"
          : "unknown";
    const scope = enclosingFunction(node) ?? modules.of(node).program;
    const followsWrite = this.writers.has(scope);
    if (WRITES.has(method)) this.writers.add(scope);
    return {
      location: modules.locate(chainAfter(node).end),
      side,
      key: traced === "unknown" ? untraced : traced,
      followsWrite,
      mayBeAdmins: namesPowerfulRole(file.name) || /admin/i.test(file.text),
      within: [...ancestorNodes(node)].filter(isFunctionNode).flatMap((outer) => functionName(outer) ?? []),
    };
  }

  private namesIn(values: readonly JsValue[], { location }: Site, what: string): string[] {
    const { strings, isPartial } = stringsIn(values);
    const names = strings.filter((name) => name !== "" && name.length <= LONGEST_NAME && !isServiceKey(name));
    if (names.length === 0 || isPartial) {
      const detail =
        names.length === 0 ? `The ${what}'s name is computed at run time.` : `It may also name another ${what}.`;
      this.unread.push({ location, detail });
    }
    return names;
  }

  private schemaOf(clients: readonly { readonly schema: string | null }[], { location }: Site): string | null {
    const [schema = "public", other] = new Set(clients.map((client) => client.schema));
    if (schema !== null && other === undefined) return schema;
    this.unread.push({ location, detail: "The schema's name is computed at run time." });
    return null;
  }
}
