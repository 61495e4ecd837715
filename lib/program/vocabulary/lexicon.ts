/** The word lists, indexed by every form that their words can take. */

import { memoizeByText } from "../../core/memoize";
import { FALSE_FRIENDS, GRAMMARS, type NaturalLanguage, type WordList } from "./languages";
import { COLUMN_WORDS } from "./words/columns";
import { PEOPLE_WORDS } from "./words/people";
import { STATE_WORDS } from "./words/states";
import { TABLE_WORDS } from "./words/tables";

const WORD_LISTS = { ...PEOPLE_WORDS, ...TABLE_WORDS, ...COLUMN_WORDS, ...STATE_WORDS };

export type Concept = keyof typeof WORD_LISTS;

export interface LexiconTerm {
  readonly concept: Concept;
  readonly language: NaturalLanguage;
  /** For each word of the term, the forms that it can take. */
  readonly forms: readonly ReadonlySet<string>[];
}

interface Lexicon {
  /** The terms, by each form of their first word. */
  readonly terms: ReadonlyMap<string, readonly LexiconTerm[]>;
  /** The languages in which each form occurs. */
  readonly languages: ReadonlyMap<string, ReadonlySet<NaturalLanguage>>;
}

let built: Lexicon | undefined;

export function lexicon(): Lexicon {
  built ??= buildLexicon();
  return built;
}

export function stripAccents(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("ı", "i").replaceAll("ß", "ss");
}

function buildLexicon(): Lexicon {
  const terms = new Map<string, LexiconTerm[]>();
  const languages = new Map<string, Set<NaturalLanguage>>();
  for (const [concept, list] of Object.entries(WORD_LISTS) as [Concept, WordList][]) {
    for (const [language, text] of Object.entries(list) as [NaturalLanguage, string][]) {
      for (const spelling of text.split(/\s+/).flatMap(spellings)) {
        const forms = spelling.split("_").map((word) => inflect(word, language));
        for (const form of forms[0] ?? []) terms.set(form, [...(terms.get(form) ?? []), { concept, language, forms }]);
        // A phrase may borrow a word, as `code_postal` does, so only whole terms tell a word's language.
        for (const form of forms.length === 1 ? (forms[0] ?? []) : [])
          languages.set(form, (languages.get(form) ?? new Set<NaturalLanguage>()).add(language));
      }
    }
  }
  return { terms, languages };
}

/** Each choice of letters, umlauts written both ways, and a phrase also as one word (`apikey`). */
function spellings(term: string): string[] {
  const choice = /\[(\w+)\]/.exec(term);
  if (choice) return [...(choice[1] ?? "")].flatMap((letter) => spellings(term.replace(choice[0], letter)));
  const plain = [term, term.replace(/[äöü]/g, "$&e")].map(stripAccents);
  return [...new Set([...plain, ...plain.map((each) => each.replaceAll("_", ""))])];
}

function inflect(word: string, language: NaturalLanguage): Set<string> {
  const inflected = GRAMMARS[language].inflections.flatMap(([pattern, ...endings]) =>
    pattern.test(word) ? endings.map((ending) => word.replace(pattern, ending)) : [],
  );
  return new Set([word, ...inflected].filter((form) => !FALSE_FRIENDS.has(form)));
}

/** A word and its plurals, by the rules of every language. Most of them are words of none. */
export const inflections = memoizeByText(
  (word: string): ReadonlySet<string> =>
    new Set((Object.keys(GRAMMARS) as NaturalLanguage[]).flatMap((language) => [word, ...inflect(word, language)])),
);

/** Whether two words differ at most in number, as `perfil` and `perfis` do. */
export function isSameWord(a: string, b: string): boolean {
  return inflections(a).has(b) || inflections(b).has(a);
}
