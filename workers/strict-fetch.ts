/**
 * Makes this worker's `fetch` fail, with the file's name, unless the server sent the file. PGlite fetches its own files
 * and never looks at the status: it would take an error page for a database.
 */
import { messageOf } from "./protocol";

const lenientFetch = fetch;

const requested = new Map<string, Promise<Response>>();

/** Starts a download that the first `fetch` of the address then takes over. */
export function fetchAhead(address: URL): void {
  const response = lenientFetch(address);
  response.catch(() => {}); // that `fetch` reports the failure
  requested.set(address.href, response);
}

globalThis.fetch = async (input, init) => {
  const address = input instanceof Request ? input.url : String(input);
  const early = requested.get(address);
  requested.delete(address);
  try {
    const response = await (early ?? lenientFetch(input, init));
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response;
  } catch (error) {
    throw new Error(`${address.split("/").at(-1)} could not be loaded: ${messageOf(error)}`);
  }
};
