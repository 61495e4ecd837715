import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { chardet } from "jschardet";
import { InputError } from "./error";

const BINARY_FORMATS = [
  { magic: "PGDMP", what: "an archive from pg_dump", hint: "Convert it with `pg_restore --schema-only -f - FILE`." },
  { magic: "PK\x03\x04", what: "a zip archive", hint: "Unpack it, and check the folder." },
  { magic: "\x1f\x8b", what: "a gzip archive", hint: "Unpack it first, with `gunzip FILE`." },
];

/** The WHATWG label for each encoding that the detector may name. A byte order mark overrides it. */
const LABELS: Readonly<Record<string, string>> = {
  "utf-8": "utf-8",
  "utf-16-le": "utf-16le",
  "utf-16-be": "utf-16be",
  cp1252: "windows-1252",
};

/** Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise Windows-1252. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const start = String.fromCharCode(...bytes.subarray(0, 5));
  const binary = BINARY_FORMATS.find(({ magic }) => start.startsWith(magic));
  if (binary) throw new InputError(`${name} is ${binary.what}, not text`, binary.hint);

  const { encoding } = chardet.detect(bytes, {
    includeEncodings: Object.keys(LABELS),
    compatNames: false,
    maxBytes: bytes.length + 1,
  });
  const text = legacyHookDecode(bytes, LABELS[encoding ?? "cp1252"]);
  if (text.includes("\0")) throw new InputError(`${name} is not a text file`);
  return text;
}
