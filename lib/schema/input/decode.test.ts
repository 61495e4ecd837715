import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decodeText } from "./decode";

const TEXT = "-- “café” €\r\nselect 1;";

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16LE", Buffer.from(TEXT, "utf16le")],
  ["UTF-16LE with a mark", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["UTF-16BE", Buffer.from(TEXT, "utf16le").swap16()],
  ["UTF-16BE with a mark", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
  ["Windows-1252", Buffer.from("-- \x93caf\xe9\x94 \x80\r\nselect 1;", "latin1")],
])("%s", (_, bytes) => {
  expect(decodeText(bytes, "a.sql")).toBe(TEXT);
});

const LONG = "select 1;\n".repeat(40_000);
const JAPANESE = `-- ${"日本語の文字".repeat(300)}\nselect 1;`;

test.each([
  ["nothing", Buffer.from(""), ""],
  ["a mark alone", Buffer.from("\ufeff"), ""],
  ["UTF-8 after a long run of ASCII", Buffer.from(`${LONG}-- café`), `${LONG}-- café`],
  ["Windows-1252 after a long run of ASCII", Buffer.from(`${LONG}-- café.`, "latin1"), `${LONG}-- café.`],
  ["marked UTF-16 with little ASCII", Buffer.from(`\ufeff${JAPANESE}`, "utf16le"), JAPANESE],
  ["marked UTF-8 with a stray byte", Buffer.from("\xef\xbb\xbf-- caf\xe9.", "latin1"), "-- caf\ufffd."],
  ["a short marked UTF-16 file", Buffer.from("\ufeff\r\n", "utf16le"), "\r\n"],
])("%s", (_, bytes, text) => {
  expect(decodeText(bytes, "a.sql")).toBe(text);
});

test.each([
  [Buffer.from("PGDMP\x01\x0e"), "a.sql is an archive from pg_dump, not text"],
  [gzipSync(TEXT), "a.sql is a gzip archive, not text"],
  [Buffer.from("\x89PNG\r\n\x1a\n\0\0\0", "latin1"), "a.sql is not a text file"],
])("what is not text is refused, case %#", (bytes, message) => {
  expect(() => decodeText(bytes, "a.sql")).toThrow(message);
});
