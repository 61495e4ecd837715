/** Parses one file of the app. The code is never run. */

import { type ParserPlugin, parse } from "@babel/parser";
import type * as t from "@babel/types";
import type { SourceFile } from "../../core/request";
import type { CodeNote } from "../../core/types";

const MARKUP = /\.(vue|svelte|astro|html)$/i;
const SCRIPT_TAG = /<!--|<script\b((?:[^>"']|"[^"]*"|'[^']*'){0,2000})>/gi;
const OTHER_LANGUAGE = /\btype\s*=\s*["']?(?!["']|module|text\/(java|type)script|text\/babel)/i;
const FRONTMATTER = /^\s*---\r?\n([\s\S]*?)^---/m;

export function parseProgram({ name, text }: SourceFile): t.Program | CodeNote {
  const code = MARKUP.test(name) ? scriptsOnly(name, text) : text;
  // JSX makes `<T>value` ambiguous, so the likelier reading is tried first.
  const jsxChoices = /\.([cm]?ts|vue|svelte)$/i.test(name) ? [false, true] : [true, false];
  let failure: unknown;
  for (const hasJsx of jsxChoices) {
    const plugins: ParserPlugin[] = ["typescript", "decorators-legacy", ...(hasJsx ? (["jsx"] as const) : [])];
    try {
      return parse(code, {
        sourceType: "module",
        errorRecovery: true,
        attachComment: false,
        allowReturnOutsideFunction: true,
        allowUndeclaredExports: true,
        plugins,
      }).program;
    } catch (error) {
      failure ??= error;
    }
  }
  // The parser's message may quote the code, which may hold a key.
  const { line = 1, column = 0 } = (failure as { loc?: { line: number; column: number } }).loc ?? {};
  return { location: { file: name, line, column: column + 1 }, detail: "The file doesn't parse." };
}

/** Blanks all but the script blocks, so that lines and columns stay those of the file. */
function scriptsOnly(name: string, text: string): string {
  const blank = (markup: string): string => markup.replace(/[^\r\n]/g, " ");
  let code = "";
  const keep = (start: number, end: number): void => {
    // The semicolon keeps one block's last statement from running into the next block.
    code += `${blank(text.slice(code.length, start))}${text.slice(start, end)};`;
  };
  const [whole, frontmatter] = (/\.astro$/i.test(name) && FRONTMATTER.exec(text)) || [];
  if (whole && frontmatter) keep(whole.length - 3 - frontmatter.length, whole.length - 3);
  const [tags, endTags] = [new RegExp(SCRIPT_TAG), /<\/script/gi];
  tags.lastIndex = code.length;
  for (let tag = tags.exec(text); tag; tag = tags.exec(text)) {
    const [start, attributes] = [tags.lastIndex, tag[1]];
    endTags.lastIndex = start;
    const end = attributes === undefined ? text.indexOf("-->", start) : (endTags.exec(text)?.index ?? -1);
    if (end < 0) break;
    if (attributes !== undefined && !OTHER_LANGUAGE.test(attributes)) keep(start, end);
    tags.lastIndex = end;
  }
  return code;
}
