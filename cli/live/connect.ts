/** A connection to the database that the user names. Its password appears in no message and no name. */
import type { Client, ClientConfig } from "pg";
import { messageOf } from "../../workers/protocol";
import { UsageError } from "../errors";

export type LiveRow = Readonly<Record<string, string | null>>;

export interface LiveConnection {
  /** The URL without its password and options, fit to print. */
  readonly name: string;
  /** Runs a script, and gives the rows of its last statement as Postgres prints them. Throws `QueryError`. */
  query(sql: string): Promise<readonly LiveRow[]>;
  close(): Promise<void>;
}

export class QueryError extends UsageError {
  constructor(
    message: string,
    /** The SQLSTATE, if Postgres gave one. */
    readonly code: string | undefined,
  ) {
    super(message);
  }
}

const CONNECT_TIMEOUT_MS = 15_000;
const SHAPE =
  "It looks like postgres://USER:PASSWORD@HOST:5432/DATABASE. Percent-encode any of @ / ? # % in the password.";

export function isDatabaseUrl(text: string): boolean {
  return /^postgres(ql)?:\/\//i.test(text);
}

/** A database URL. No part of a `secretUrl`, which comes from the credentials file, is ever printed. */
export type DatabaseAddress = string | { readonly secretUrl: string };

export async function connect(address: DatabaseAddress): Promise<LiveConnection> {
  const isSecret = typeof address !== "string";
  const url = parse(isSecret ? address.secretUrl : address);
  const name = isSecret
    ? "the stored database"
    : `postgres://${url.username && `${url.username}@`}${url.host}${url.pathname}`;
  const place = isSecret ? [url.searchParams.get("host") ?? "", url.host, url.hostname] : [];
  const secrets = [url.password, decoded(url.password), url.searchParams.get("password") ?? "", ...place].filter(
    Boolean,
  );
  const told = (error: unknown): string =>
    secrets.reduce((message, secret) => message.replaceAll(secret, "***"), reasonOf(error));
  const client = await open(url).catch((error: unknown) => {
    throw new UsageError(`can't connect to ${name}: ${told(error)}`, hintFor(url, error));
  });
  return {
    name,
    async query(sql): Promise<readonly LiveRow[]> {
      try {
        return [await client.query<LiveRow>(sql)].flat().at(-1)?.rows ?? [];
      } catch (error) {
        throw new QueryError(`${name}: ${told(error)}`, codeOf(error));
      }
    },
    close: () => client.end(),
  };
}

/** A host is required, so that a mistyped URL never falls back to a default server. */
function parse(text: string): URL {
  // `postgres://user@/db?host=/run/postgresql` is valid for Postgres, and not for `URL`.
  const withHost = text.replace(/^([^/]*\/\/[^/?#]*@)(?=\/[^@]*[?&]host=)/, "$1socket");
  const url = isDatabaseUrl(text) && URL.canParse(withHost) ? new URL(withHost) : null;
  // An unescaped delimiter in the password would put the rest of the password in the part that is printed.
  const isSpilt =
    url !== null &&
    (url.hash !== "" || url.pathname.includes("@") || (url.username === "" && url.search.includes("@")));
  if (!url || isSpilt || !(url.hostname || url.searchParams.get("host")))
    throw new UsageError("--db takes a Postgres URL with a host", SHAPE);
  return url;
}

/** `sslmode` means what it does to psql: by default, encrypt if the server can. */
async function open(url: URL): Promise<Client> {
  const { default: pg } = await import("pg");
  const attempt = async (sslmode: string): Promise<Client> => {
    const target = new URL(url);
    target.searchParams.set("sslmode", sslmode);
    target.searchParams.set("uselibpqcompat", "true");
    const config: ClientConfig = {
      connectionString: target.href,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      application_name: "hedgerow",
      types: { getTypeParser: () => String },
    };
    const client = new pg.Client(config);
    // The running query also rejects on a lost connection. Without a listener, this event would end the process.
    client.on("error", () => {});
    await client.connect();
    return client;
  };
  const sslmode = url.searchParams.get("sslmode") ?? process.env.PGSSLMODE ?? "prefer";
  if (sslmode !== "prefer" && sslmode !== "allow") return attempt(sslmode);
  return attempt("prefer").catch((error: unknown) =>
    /does not support SSL/.test(messageOf(error)) ? attempt("disable") : Promise.reject(error),
  );
}

function hintFor({ hostname }: URL, error: unknown): string | undefined {
  if (/password/i.test(messageOf(error))) return "Put the password in the URL, or in PGPASSWORD.";
  const isDirect = /^db\..*\.supabase\.co$/.test(hostname);
  return isDirect ? "That address needs IPv6. Supabase's session pooler has a URL that does not." : undefined;
}

/** A host with several addresses fails with one error for each, and no message of its own. */
function reasonOf(error: unknown): string {
  return error instanceof AggregateError ? reasonOf(error.errors[0]) : messageOf(error);
}

function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
