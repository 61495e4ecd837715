/** A permalink is `#v1=` and the workspace, compressed by zlib and in base64url. No server receives a fragment. */
import { strToU8, zlibSync } from "fflate";
import {
  newerFormat,
  readWorkspace,
  UnreadableWorkspace,
  WORKSPACE_VERSION,
  type Workspace,
  writeWorkspace,
} from "./workspace";

/** Chat tools cut a message short, or refuse it, from about this many characters. */
export const CHAT_LINK_LENGTH = 4_000;
/** Firefox opens no longer address. */
export const MAX_LINK_LENGTH = 1_000_000;
/** What a link may expand to. Real SQL shrinks about tenfold, and hostile input a thousandfold. */
export const MAX_EXPANDED_BYTES = 16 * 2 ** 20;

const PREFIX = /^#?v(\d{1,6})=/;
const WHAT = "This link";
/** Small enough that one piece can't expand far past the limit before it is counted. */
const PIECE_BYTES = 1024;

/** `baseUrl` is the playground's address. A `CheckRequest` will do as the workspace, with `finding` to open on one. */
export function linkTo(baseUrl: string, workspace: Workspace): string {
  const packed = zlibSync(strToU8(writeWorkspace(workspace)), { level: 9 });
  return `${baseUrl.replace(/#.*/s, "")}#v${WORKSPACE_VERSION}=${toBase64Url(packed)}`;
}

export function isPermalink(fragment: string): boolean {
  return PREFIX.test(fragment);
}

/** Rejects with `UnreadableWorkspace`, and nothing else. */
export async function readLink(fragment: string): Promise<Workspace> {
  const [prefix = "", version = "0"] = PREFIX.exec(fragment) ?? [];
  if (Number(version) > WORKSPACE_VERSION) throw newerFormat(WHAT, Number(version));
  if (fragment.length > MAX_LINK_LENGTH) throw tooLarge();
  try {
    return readWorkspace(await expand(fromBase64Url(fragment.slice(prefix.length))), WHAT);
  } catch (error) {
    if (error instanceof UnreadableWorkspace) throw error;
    throw new UnreadableWorkspace(
      `${WHAT} is damaged. Chat tools often cut long links short: ask for it again, or for a workspace file.`,
    );
  }
}

/** The platform's decompressor checks zlib's checksum, so a changed character never becomes different SQL. */
async function expand(packed: Uint8Array<ArrayBuffer>): Promise<string> {
  let sent = 0;
  const pieces = new ReadableStream<BufferSource>({
    pull(stream): void {
      if (sent >= packed.length) stream.close();
      else stream.enqueue(packed.subarray(sent, sent + PIECE_BYTES));
      sent += PIECE_BYTES;
    },
  });
  const reader = pieces.pipeThrough(new DecompressionStream("deflate")).getReader();
  const decoder = new TextDecoder();
  let text = "";
  let size = 0;
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    size += piece.value.length;
    if (size > MAX_EXPANDED_BYTES) {
      await reader.cancel();
      throw tooLarge();
    }
    text += decoder.decode(piece.value, { stream: true });
  }
  return text;
}

function tooLarge(): UnreadableWorkspace {
  return new UnreadableWorkspace(`${WHAT} holds more than a link may. Ask for a workspace file instead.`);
}

function toBase64Url(bytes: Uint8Array): string {
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** The full stop or bracket of the sentence around a link often sticks to its end. */
function fromBase64Url(text: string): Uint8Array<ArrayBuffer> {
  const base64 = text
    .replace(/[.,;:!?)\]>]{1,4}$/, "")
    .replaceAll("-", "+")
    .replaceAll("_", "/");
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
