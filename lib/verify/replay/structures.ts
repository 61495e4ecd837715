import { must } from "../../core/unreachable";
import type { Oid } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import { familyOf } from "../encode/types";
import type { PartialAssignment } from "./assignment";
import { samplesOf, variationsOf } from "./samples";

/**
 * Candidates for a free class, built from its projections in the model: JSON from its keys, a path from its folders,
 * and so on.
 */
export async function structuredCandidates(values: PartialAssignment, value: Term, type: Oid): Promise<string[]> {
  switch (familyOf(values.context.catalog, type)) {
    case "json":
      return jsonTexts(values, value);
    case "array":
      return arrayTexts(values, value);
    case "text":
      return [...(await paths(values, value)), ...(await spellings(values, value))];
    default:
      return [];
  }
}

/** The keys that the model gives an object, with the JSON of each. */
export async function jsonEntries(values: PartialAssignment, value: Term): Promise<Map<string, string>> {
  const { classes, justification } = values;
  const entries = new Map<string, string>();
  const absent = classes
    .viewsInto(value, "json-has")
    .filter(({ term }) => !justification.holds(term))
    .map(({ args }) => args[1]);
  for (const { term, args } of classes.viewsInto(value, "json-has"))
    if (justification.holds(term)) entries.set(await values.textOf(must(args[1])), "{}");
  for (const { term, args } of classes.viewsInto(value, "json-get")) {
    if (!absent.includes(args[1])) entries.set(await values.textOf(must(args[1])), await values.textOf(term));
  }
  return entries;
}

export function jsonObject(entries: ReadonlyMap<string, string>): string {
  return `{${[...entries].map(([key, json]) => `${JSON.stringify(key)}: ${json}`).join(", ")}}`;
}

async function jsonTexts(values: PartialAssignment, value: Term): Promise<string[]> {
  const { classes } = values;
  const entries = await jsonEntries(values, value);
  if (entries.size > 0) return [jsonObject(entries)];
  const elements = await elementsIn(values, value);
  // `?` finds a text among an object's keys as well as among an array's elements.
  const asKeys = elements.every((element) => element?.startsWith('"'))
    ? [`{${elements.map((key) => `${key}: 1`).join(", ")}}`]
    : [];
  if (elements.length > 0) return [`[${elements.join(", ")}]`, ...asKeys];
  const [asText] = classes.viewsInto(value, "json-text");
  if (!asText) return classes.viewsInto(value, "json-has").length > 0 ? ["{}"] : [];
  const text = await values.textOf(asText.term);
  // `->>` gives the same for `true` and `"true"`. The bare form is what people write.
  const isBare = /^(true|false|-?(0|[1-9]\d*))$/.test(text);
  return isBare ? [text, JSON.stringify(text)] : [JSON.stringify(text)];
}

async function elementsIn(values: PartialAssignment, value: Term): Promise<(string | null)[]> {
  const { classes, justification, context } = values;
  const partOf = (id: Term, part: string): Term | undefined =>
    [...justification.terms].find((term) => {
      const meaning = context.meaningOf(term);
      return meaning?.kind === "element" && meaning.part === part && classes.of(must(term.args[0])) === classes.of(id);
    });
  const elements: (string | null)[] = [];
  for (const [table, ids] of justification.rows) {
    for (const id of table.relation ? [] : ids) {
      const [container, element, isNull] = ["container", "value", "null"].map((part) => partOf(id, part));
      if (!container || classes.of(container) !== value) continue;
      const isJson = value.sort.name === "json";
      if (isNull && justification.holds(isNull) && !isJson) elements.push(null);
      else elements.push(element ? await values.textOf(element) : isJson ? "{}" : null);
    }
  }
  return elements;
}

async function arrayTexts(values: PartialAssignment, value: Term): Promise<string[]> {
  const items = await elementsIn(values, value);
  for (const { term, args } of values.classes.viewsInto(value, "subscript")) {
    const position = Number(await values.textOf(must(args[1])));
    if (!Number.isInteger(position) || position < 1 || position > 64) continue;
    const item = await values.textOf(term);
    const displaced = items[position - 1];
    items[position - 1] = item;
    if (displaced !== undefined && displaced !== item) items.push(displaced);
  }
  const quoted = Array.from(items, (item) =>
    item === null || item === undefined
      ? "NULL"
      : /^[\w.@-]+$/.test(item) && !/^null$/i.test(item)
        ? item
        : `"${item.replace(/["\\]/g, "\\$&")}"`,
  );
  return quoted.length > 0 ? [`{${quoted.join(",")}}`] : [];
}

async function paths(values: PartialAssignment, value: Term): Promise<string[]> {
  const { classes, justification } = values;
  const [parts, counts] = [classes.viewsInto(value, "part"), classes.viewsInto(value, "has-part")];
  const separatorTerm = [...parts, ...counts][0]?.args[1];
  if (separatorTerm?.kind !== "constant") return [];
  const positionOf = ({ args }: (typeof parts)[number]): number =>
    args[1] === separatorTerm && args[2]?.kind === "constant" ? Number(args[2].text) : 0;
  const least = Math.max(1, ...counts.filter(({ term }) => justification.holds(term)).map(positionOf));
  const most =
    Math.min(
      ...counts
        .filter(({ term }) => !justification.holds(term))
        .map((use) => positionOf(use) || Number.POSITIVE_INFINITY),
    ) - 1;
  const n = values.chosenCount(value) + 1;
  const segments = Array.from({ length: Math.min(least, most, 64) }, (_, index) =>
    index === least - 1 ? `file-${n}.txt` : `folder-${n}`,
  );
  for (const use of parts) {
    const index = positionOf(use) - 1;
    if (
      index >= 0 &&
      index < segments.length &&
      classes.of(use.term) !== value &&
      !values.isInProgress(classes.of(use.term))
    )
      segments[index] = await values.textOf(use.term);
  }
  const path = segments.join(separatorTerm.text);
  return [path, ...["png", "jpg", "pdf"].map((extension) => path.replace(/\.txt$/, `.${extension}`))];
}

/** A text that is cast has many spellings: `7` and `007`, or a uuid in capitals. */
async function spellings(values: PartialAssignment, value: Term): Promise<string[]> {
  const { classes, justification } = values;
  const tests = classes.uses.flatMap(({ term, args }) => {
    const type = args[0] === value && term.kind === "apply" && /^parses as (\d+)/.exec(term.symbol.name)?.[1];
    return type ? [{ type: Number(type), isValid: justification.holds(term) }] : [];
  });
  if (tests.some(({ isValid }) => !isValid)) return [];
  const [parsed] = classes.viewsInto(value, "parse");
  const result = parsed && (parsed.term.sort.name === "Bool" ? parsed.term : classes.of(parsed.term));
  // Nothing depends on the cast's result, so any text that parses will do.
  if (!result)
    return tests.flatMap(({ type }) =>
      samplesOf(values.context.catalog, type, "", undefined, values.chosenCount(value) + 1).slice(0, 2),
    );
  if (result.sort.name !== "Bool" && values.isInProgress(result)) return [];
  const text = await values.textOf(result);
  return [
    text,
    ...variationsOf(text, 0).filter(
      (spelling) => spelling.trim().replace(/^0+/, "").toLowerCase() === text.replace(/^0+/, "").toLowerCase(),
    ),
  ];
}
