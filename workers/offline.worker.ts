/**
 * The service worker. It stores one whole version of the site or none of it, and serves pages from that version alone.
 * Every other file has its version in its path, so a page never loads a file of another version.
 */

/** The site build fills these in. Paths are relative to this script. */
declare const VERSION: string;
declare const FILES: readonly { readonly path: string; readonly integrity?: string }[];

/** The service worker types that this file needs. TypeScript can't load the full set beside the DOM's types. */
interface WorkerEvent {
  readonly request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}
declare const self: {
  readonly registration: { readonly scope: string };
  readonly clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
};

const { scope } = self.registration;
const CACHE_PREFIX = `hedgerow ${scope} `;
const CACHE = CACHE_PREFIX + VERSION;

self.addEventListener("install", (event) => event.waitUntil(store()));
self.addEventListener("activate", (event) => event.waitUntil(deleteOldCaches().then(() => self.clients.claim())));
// A new version waits until the user asks for it, or has closed every tab.
self.addEventListener("message", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(scope)) event.respondWith(respond(request));
});

/** A file that is missing, or is from another version because a deploy is under way, fails the whole install. */
async function store(): Promise<void> {
  const requests = FILES.map(({ path, integrity }) => new Request(scope + path, { integrity, cache: "no-cache" }));
  try {
    await (await caches.open(CACHE)).addAll(requests);
  } catch (error) {
    await caches.delete(CACHE);
    throw error;
  }
}

/** Deletes the caches of old versions. The previous version stays, for tabs that still run it. */
async function deleteOldCaches(): Promise<void> {
  const others = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX) && name !== CACHE);
  await Promise.all(others.slice(0, -1).map((name) => caches.delete(name)));
}

async function respond(request: Request): Promise<Response> {
  const url = request.url.replace(/[?#].*/s, "").replace(/index\.html$/, "");
  const own = await caches.match(url, { cacheName: CACHE, ignoreVary: true });
  // A host redirects /learn to /learn/, and offline there is no host.
  if (!own && request.mode === "navigate" && FILES.some(({ path }) => scope + path === `${url}/`))
    return Response.redirect(request.url.replace(url, `${url}/`));
  const older = own ?? (request.mode === "navigate" ? undefined : await caches.match(url, { ignoreVary: true }));
  return older ?? fetch(request);
}

export {};
