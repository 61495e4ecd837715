/** Gives Monaco completion and hover help for both languages. */

import { code } from "../../lib/core/words";
import { intentChoices, schemaChoices } from "../../lib/features/outline/assist/choices";
import { type Choices, type Completion, termAt } from "../../lib/features/outline/assist/names";
import type { SchemaOutline } from "../../lib/features/outline/types";
import { asMarkdown } from "./markdown";
import { monaco } from "./monaco";

type Model = monaco.editor.ITextModel;

const NO_NAMES: SchemaOutline = { tables: [], functions: [], roles: [] };
const outlines = new WeakMap<Model, SchemaOutline>();

const { CompletionItemKind } = monaco.languages;
const KINDS: Readonly<Record<Completion["kind"], monaco.languages.CompletionItemKind>> = {
  word: CompletionItemKind.Keyword,
  table: CompletionItemKind.Struct,
  column: CompletionItemKind.Field,
  function: CompletionItemKind.Function,
  role: CompletionItemKind.User,
};

/** Offers the outline's names in this model. Returns a function that withdraws them. */
export function assist(model: Model, outline: SchemaOutline | null): () => void {
  outlines.set(model, outline ?? NO_NAMES);
  return () => outlines.delete(model);
}

register("sql", schemaChoices, ["."]);
register("intent", intentChoices, [".", "[", ":", "("]);

function register(language: string, choose: typeof intentChoices, triggerCharacters: string[]): void {
  function choicesAt(model: Model, position: monaco.Position): { text: string; choices: Choices; range: monaco.Range } {
    const { LF } = monaco.editor.EndOfLinePreference;
    const { lineNumber, column } = position;
    const text = model.getValue(LF);
    const offset = model.getValueLengthInRange(new monaco.Range(1, 1, lineNumber, column), LF);
    const choices = choose(text, offset, outlines.get(model) ?? NO_NAMES);
    const range = new monaco.Range(
      lineNumber,
      column + choices.start - offset,
      lineNumber,
      column + choices.end - offset,
    );
    return { text, choices, range };
  }

  monaco.languages.registerCompletionItemProvider(language, {
    triggerCharacters,
    provideCompletionItems(model, position): monaco.languages.CompletionList {
      const { choices, range } = choicesAt(model, position);
      const suggestions = choices.terms.map(({ kind, text, suffix = "", detail, help }, index) => ({
        label: { label: text, description: detail },
        kind: KINDS[kind],
        insertText: text + suffix,
        sortText: String(index).padStart(6, "0"),
        documentation: { value: asMarkdown(help) },
        range,
      }));
      return { suggestions };
    },
  });

  monaco.languages.registerHoverProvider(language, {
    provideHover(model, position): monaco.languages.Hover | null {
      const { text, choices, range } = choicesAt(model, position);
      const term = termAt(text, choices);
      return term
        ? { range, contents: [{ value: asMarkdown(`${code(term.text)} ${term.detail}\n${term.help}`) }] }
        : null;
    },
  });
}
