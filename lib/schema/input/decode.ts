import { InputError } from "./error";

const BINARY_FORMATS = [
  { magic: "PGDMP", what: "an archive from pg_dump", hint: "Convert it with `pg_restore --schema-only -f - FILE`." },
  { magic: "PK\x03\x04", what: "a zip archive", hint: "Unpack it, and check the folder." },
  { magic: "\x1f\x8b", what: "a gzip archive", hint: "Unpack it first, with `gunzip FILE`." },
];

/** Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise Windows-1252. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const start = String.fromCharCode(...bytes.subarray(0, 5));
  const binary = BINARY_FORMATS.find(({ magic }) => start.startsWith(magic));
  if (binary) throw new InputError(`${name} is ${binary.what}, not text`, binary.hint);

  const text = decode(bytes);
  if (text.includes("\0")) throw new InputError(`${name} is not a text file`);
  return text;
}

function decode(bytes: Uint8Array): string {
  const marked = markedEncoding(bytes);
  if (marked) return new TextDecoder(marked).decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Without `stream`, Node 20 takes a shortcut that reads curly quotes and the euro sign as control characters.
    return new TextDecoder("windows-1252").decode(bytes, { stream: true });
  }
}

function markedEncoding([first, second, third, fourth]: Uint8Array): string | undefined {
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // SQL starts with ASCII, which in UTF-16 is every other byte zero.
  if (first && second === 0 && third && fourth === 0) return "utf-16le";
  if (first === 0 && second && third === 0 && fourth) return "utf-16be";
  return undefined;
}
