/** The languages of the vocabulary, and as much of their grammar as names of tables and columns use. */

export type NaturalLanguage = "en" | "pt" | "es" | "fr" | "de" | "it" | "nl" | "id" | "tr";

/**
 * The terms for one concept, separated by spaces. A term is singular and has no connectives (`mot_passe`), `_` joins
 * the words of a phrase, and `[oa]` lists alternative letters. A word that English has too is listed under `en` only.
 */
export type WordList = { readonly en: string } & Readonly<Partial<Record<NaturalLanguage, string>>>;

interface Grammar {
  /** Whether the head noun comes before its qualifiers, as in `itens_pedido`. */
  readonly headFirst: boolean;
  /** Whether nouns are joined into one word, as in `rechnungsadresse`. */
  readonly compounds: boolean;
  /** Each rule whose pattern matches a word gives its inflected forms, one for each ending. */
  readonly inflections: readonly (readonly [RegExp, ...string[]])[];
}

export const GRAMMARS: Readonly<Record<NaturalLanguage, Grammar>> = {
  en: {
    headFirst: false,
    compounds: false,
    inflections: [
      [/$/, "s"],
      [/(?<=s|x|ch|sh|z|o)$/, "es"],
      [/y$/, "ies"],
      [/z$/, "zzes"],
    ],
  },
  pt: {
    headFirst: true,
    compounds: false,
    inflections: [
      [/(?<=[aeiou])$/, "s"],
      [/(?<=[rsz])$/, "es"],
      [/ao$/, "oes"],
      [/i?l$/, "is"],
      [/m$/, "ns"],
    ],
  },
  es: {
    headFirst: true,
    compounds: false,
    inflections: [
      [/(?<=[aeiou])$/, "s"],
      [/(?<![aeiou])$/, "es"],
    ],
  },
  fr: {
    headFirst: true,
    compounds: false,
    inflections: [
      [/$/, "s"],
      [/(?<=u)$/, "x"],
      [/al$/, "aux"],
    ],
  },
  de: {
    headFirst: false,
    compounds: true,
    inflections: [
      [/(?<=e)$/, "n"],
      [/(?<!e)$/, "e", "en"],
      [/(?<=d)$/, "er"],
      [/(?<=o)$/, "s"],
    ],
  },
  it: {
    headFirst: true,
    compounds: false,
    inflections: [
      [/i?[oe]$/, "i"],
      [/(?<![cg])a$/, "e"],
      [/(?<=[cg])a$/, "he"],
    ],
  },
  nl: {
    headFirst: false,
    compounds: true,
    inflections: [
      [/$/, "s", "en"],
      [/([aeou])\1(.)$/, "$1$2en"],
      [/(?<=[^aeiou][aeiou])([lkpt])$/, "$1$1en"],
      [/ie$/, "ieen"],
    ],
  },
  id: { headFirst: true, compounds: false, inflections: [] },
  // A Turkish head noun takes a possessive ending after its qualifier: `kullanici_rolleri`.
  tr: {
    headFirst: false,
    compounds: false,
    inflections: [
      [/$/, "lar", "ler", "lari", "leri"],
      [/(?<![aeiou])$/, "i", "u"],
      [/(?<=[aeiou])$/, "si", "su"],
    ],
  },
};

/** Words that link a head noun to the qualifier after it, as in `date_of_birth` and `forma_de_pagamento`. */
export const LINKING_WORDS: ReadonlySet<string> = new Set("of for de do da dos das del di della du des van".split(" "));

/** English words that another language's terms happen to spell, such as the German `Ränge`. They keep their meaning. */
export const FALSE_FRIENDS: ReadonlySet<string> = new Set(
  "range taken cores meta modifier modifiers begins".split(" "),
);

export const CONJUNCTIONS: ReadonlySet<string> = new Set("and or e ou y o et und oder en dan atau ve veya".split(" "));

/** Articles and the like, which say nothing. */
export const PARTICLES: ReadonlySet<string> = new Set("the a la le el il".split(" "));
