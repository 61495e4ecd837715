// First, because libpg-query fetches its wasm as it is imported.
import "./strict-fetch";
import type { Endpoint } from "comlink";
import { createEngine, type Engine } from "../lib/engine/engine";
import { serveEngine } from "./protocol";
import { fetchAhead } from "./strict-fetch";

declare const self: Endpoint;

/** The site build puts every asset beside this bundle. */
async function read(fileName: string): Promise<Uint8Array> {
  const response = await fetch(new URL(fileName, import.meta.url));
  return new Uint8Array(await response.arrayBuffer());
}

/** If its wasm doesn't load, PGlite hangs with an unhandled rejection. This turns that rejection into an error. */
async function start(): Promise<Engine> {
  const started = new AbortController();
  const dropped = new Promise<never>((_, reject) => {
    const fail = (event: PromiseRejectionEvent): void => {
      event.preventDefault();
      reject(event.reason);
    };
    addEventListener("unhandledrejection", fail, { signal: started.signal });
  });
  const engine = await Promise.race([createEngine({ read }), dropped]);
  started.abort();
  return engine;
}

// PGlite would ask for these only once the data directory has arrived and is unzipped.
for (const fileName of ["pglite.wasm", "pglite.data"]) fetchAhead(new URL(fileName, import.meta.url));
serveEngine(self, start);
