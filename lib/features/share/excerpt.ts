/**
 * Slices a schema and its intent down to what some names depend on. It only matches words, so the result must be
 * checked again.
 */

import { isIdentifier, isWord } from "../../core/sql/tokens";
import type { TextSpan } from "../../program/intent/errors";
import { normalise, parseIni, type Section } from "../../program/intent/ini";
import { items } from "../../program/intent/names";
import { classify } from "../../schema/input/classify";
import type { SourceStatement } from "../../schema/input/statements";

export interface Excerpt {
  readonly sql: string;
  readonly intent: string;
}

interface Piece {
  readonly text: string;
  /**
   * The objects that the statement creates or changes. Null if it affects all, as a role or a default privilege does.
   */
  readonly subjects: readonly string[] | null;
  readonly words: ReadonlySet<string>;
  /** True for a policy, trigger or the like, without which its table still loads. */
  readonly isOptional: boolean;
}

const DEFINITIONS = ["table", "view", "materialized view", "function", "type", "domain", "sequence"];
const OPTIONAL = ["policy", "trigger", "rule", "index"];
const IDLE_VERBS = ["comment", "select", "copy", "notify", "analyze", "vacuum", "begin", "commit", "start", "end"];

/**
 * `core` names the objects to keep. With `isTight`, the tables that they depend on come without policies, triggers and
 * indexes.
 */
export function sliceSchema(
  given: readonly SourceStatement[],
  intent: string,
  core: readonly string[],
  isTight: boolean,
): Excerpt {
  const statements = given.filter(({ isMeta, flaw }) => !isMeta && !flaw);
  const defined = new Set(statements.flatMap(definedBy));
  const pieces = statements.flatMap((statement) => pieceOf(statement, defined) ?? []);
  const sections = parseIni(normalise(intent), []);
  const central = new Set(core.flatMap((text) => [...wordsOf(text)]));
  const needed = new Set(central);
  const isKept = ({ subjects, isOptional }: Piece): boolean =>
    subjects === null || subjects.some((name) => (isTight && isOptional ? central : needed).has(name));

  for (let size = -1; size < needed.size; ) {
    size = needed.size;
    for (const piece of pieces) if (piece.subjects && isKept(piece)) for (const word of piece.words) needed.add(word);
    for (const word of wordsOf(intentFor(sections, needed))) needed.add(word);
  }
  const kept = pieces.filter(isKept).map(({ text }) => `${text};\n`);
  return { sql: kept.join("\n"), intent: intentFor(sections, needed) };
}

function definedBy({ tokens }: SourceStatement): string[] {
  const { verb, object, name } = classify(tokens);
  return verb === "create" && name && DEFINITIONS.includes(object ?? "") ? [keyOf(name.name)] : [];
}

function pieceOf({ text, tokens }: SourceStatement, defined: ReadonlySet<string>): Piece | null {
  const { verb, object, name, table } = classify(tokens);
  // Rows don't matter to a proof, and are the most likely place for something private. Buckets do matter.
  const isWrite = object === null && name !== null;
  if (IDLE_VERBS.includes(verb) || object === "publication" || (isWrite && name.name !== "buckets")) return null;
  const words = wordsOf(text);
  const piece = (subjects: readonly string[] | null, isOptional = false): Piece => ({
    text,
    subjects,
    words: new Set([...words].filter((word) => defined.has(word))),
    isOptional,
  });
  if (isWrite) return piece(["objects"]);
  if (OPTIONAL.includes(object ?? "")) {
    const isKey = object === "index" && isWord(tokens[1], "unique");
    if (object === "index" && !isKey) return null;
    return piece(table ? [keyOf(table.name)] : [], !isKey);
  }
  if (name && DEFINITIONS.includes(object ?? "")) {
    const newName = tokens.some((token) => isWord(token, "rename")) ? tokens.at(-1) : undefined;
    const isTableRename = isIdentifier(newName) && isWord(tokens.at(-3), "rename");
    if (!isTableRename) return piece([keyOf(name.name)]);
    const names = [keyOf(name.name), keyOf(newName.value)];
    return { ...piece(names), words: new Set(names) };
  }
  const named = [...words].filter((word) => defined.has(word));
  if (verb === "do") return named.length > 0 ? piece(named, !/\bcreate\s+(?:type|table)\b/i.test(text)) : piece(null);
  return piece((verb === "grant" || verb === "revoke") && named.length > 0 ? named : null);
}

function intentFor(sections: readonly Section[], needed: ReadonlySet<string>): string {
  const isNeeded = ({ text }: TextSpan): boolean => needed.has(keyOf(text.replace(/\(.*/s, "")));
  return sections
    .flatMap(({ name, entries }) => {
      const heading = name?.text.toLowerCase();
      if (!name || !(name.text.startsWith("@") || name.text === "DEFAULT" || isNeeded(name))) return [];
      const lines = entries.flatMap(({ key, value }) => {
        if (!value || (heading === "@roles" && !isNeeded(key))) return [];
        const kept = heading === "@trusted" ? items(value).filter(isNeeded) : [value];
        return kept.length > 0 ? `${key.text} = ${kept.map(({ text }) => text).join(", ")}\n` : [];
      });
      return lines.length > 0 ? `[${name.text}]\n${lines.join("")}` : [];
    })
    .join("\n");
}

/** The words of a text, including those inside strings, where function bodies are. */
function wordsOf(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{L}\p{N}_]+/gu));
}

/** A name's last word, which drops its schema and its quotes. */
function keyOf(name: string): string {
  return (
    name
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu)
      ?.at(-1) ?? name
  );
}
