/** Splits an identifier into words, and finds the concepts that they name. */

import { memoizeByText } from "../../core/memoize";
import { GRAMMARS, LINKING_WORDS, PARTICLES } from "./languages";
import { type Concept, lexicon, stripAccents } from "./lexicon";

/** A term of the vocabulary that occupies the words from `start` up to, but not including, `end`. */
interface Match {
  readonly concept: Concept;
  readonly start: number;
  readonly end: number;
}

const KEY_WORD = /^(id|uuid|uid|fk)$/;
const MIN_COMPOUND_PART = 4;
/** A shorter head is taken only after a known word, since it may end an unrelated one by chance. */
const MIN_LONE_COMPOUND_HEAD = 7;

export class Name {
  private readonly matches: readonly Match[];

  constructor(
    readonly words: readonly string[],
    /** Whether the head noun is the first word, and not the last. */
    readonly isHeadFirst: boolean,
  ) {
    const { terms } = lexicon();
    this.matches = words.flatMap((word, start) =>
      (terms.get(word) ?? [])
        .filter(({ forms }) => forms.every((form, offset) => form.has(words[start + offset] ?? "")))
        .map(({ concept, forms }) => ({ concept, start, end: start + forms.length })),
    );
  }

  /** Whether any part of the name is one of the concepts. */
  mentions(...concepts: Concept[]): boolean {
    return this.find(concepts).length > 0;
  }

  /** Whether the whole name is one term. */
  is(...concepts: Concept[]): boolean {
    return this.find(concepts).some(({ start, end }) => start === 0 && end === this.words.length);
  }

  /** Whether every word belongs to one of the concepts. */
  consistsOf(...concepts: Concept[]): boolean {
    return this.words.length > 0 && this.without(...concepts).words.length === 0;
  }

  /** Whether the head noun is one of the concepts: `order_items` and `itens_pedido` are both items. */
  hasHead(...concepts: Concept[]): boolean {
    return this.find(concepts).some(({ start, end }) => (this.isHeadFirst ? start === 0 : end === this.words.length));
  }

  /** Like `hasHead`, but also in English word order, which authors in any language use: `cliente_email`. */
  mayHaveHead(...concepts: Concept[]): boolean {
    return this.hasHead(...concepts) || this.find(concepts).some(({ end }) => end === this.words.length);
  }

  /** The name less the words of these concepts. */
  without(...concepts: Concept[]): Name {
    const found = this.find(concepts);
    return this.keeping((index) => !found.some(({ start, end }) => start <= index && index < end));
  }

  /** Whether it is marked as a key, as `team_id` and `id_equipe` are. */
  get isKey(): boolean {
    if (this.words.length < 2) return false;
    // `id_token` and `id_card` are terms of their own.
    const opensWithId = this.words[0] === "id" && !this.matches.some(({ start }) => start === 0);
    return opensWithId || KEY_WORD.test(this.words.at(-1) ?? "");
  }

  /** What a key refers to: `team` for `team_id`. Any other name is its own stem. */
  get stem(): Name {
    if (!this.isKey) return this;
    const marker = KEY_WORD.test(this.words.at(-1) ?? "") ? this.words.length - 1 : 0;
    return this.keeping((index) => index !== marker);
  }

  private keeping(keeps: (index: number) => boolean): Name {
    const words = this.words.filter((_, index) => keeps(index));
    return words.length === this.words.length ? this : new Name(words, this.isHeadFirst);
  }

  private find(concepts: readonly Concept[]): Match[] {
    return this.matches.filter(({ concept }) => concepts.includes(concept));
  }
}

/** Reads an identifier, a value or a policy's name. Case, accents, digits and punctuation don't matter. */
export const parseName = memoizeByText((text: string): Name => {
  const all = nameWords(text);
  const end = all.length - (KEY_WORD.test(all.at(-1) ?? "") ? 2 : 1);
  const isInner = (index: number): boolean => index > 0 && index < end;
  const words = all
    .filter((word, index) => !isInner(index) || !(LINKING_WORDS.has(word) || PARTICLES.has(word)))
    .flatMap(splitCompound);
  const hasConnective = all.some((word, index) => isInner(index) && LINKING_WORDS.has(word));
  return new Name(words, hasConnective || words.some(isHeadFirstWord));
});

export function nameWords(text: string): string[] {
  return (
    stripAccents(text)
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replace(/([A-Z])([A-Z][a-z]{2})/g, "$1 $2")
      .toLowerCase()
      .match(/\p{L}+/gu) ?? []
  );
}

function isHeadFirstWord(word: string): boolean {
  const languages = lexicon().languages.get(word);
  return languages !== undefined && [...languages].every((language) => GRAMMARS[language].headFirst);
}

/** Splits `userid`, and German and Dutch compounds such as `rechnungsadresse`. A known word stays whole. */
function splitCompound(word: string): string[] {
  const { languages } = lexicon();
  if (languages.has(word)) return [word];
  if (word.endsWith("id") && word.length > MIN_COMPOUND_PART && languages.has(word.slice(0, -2)))
    return [word.slice(0, -2), "id"];
  const compounds = (part: string): boolean =>
    [...(languages.get(part) ?? [])].some((each) => GRAMMARS[each].compounds);
  for (let at = MIN_COMPOUND_PART; at <= word.length - MIN_COMPOUND_PART; at++) {
    const [first, head] = [word.slice(0, at), word.slice(at)];
    if (!languages.has(head)) continue;
    const qualifier = [first, first.replace(/s$/, "")].find((part) => languages.has(part));
    if (qualifier !== undefined && (compounds(qualifier) || compounds(head))) return [qualifier, head];
    if (compounds(head) && !languages.get(head)?.has("en") && head.length >= MIN_LONE_COMPOUND_HEAD)
      return [first, head];
  }
  return [word];
}
