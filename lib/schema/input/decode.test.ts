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

test.each([
  [Buffer.from("PGDMP\x01\x0e"), "a.sql is an archive from pg_dump, not text"],
  [gzipSync(TEXT), "a.sql is a gzip archive, not text"],
  [Buffer.from("\x89PNG\r\n\x1a\n\0\0\0", "latin1"), "a.sql is not a text file"],
])("what is not text is refused, case %#", (bytes, message) => {
  expect(() => decodeText(bytes, "a.sql")).toThrow(message);
});
