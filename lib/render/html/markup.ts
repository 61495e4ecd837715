/** HTML in which every string is escaped, unless this file's template made it. */
import type { Location } from "../../core/types";
import { inertCode } from "../escape";

export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | null | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(parts.map((part, index) => part + textOf(values[index])).join(""));
}

function textOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (content === false || content === null || content === undefined) return "";
  if (typeof content === "object") return content.map(textOf).join("");
  return String(content)
    .split(/\r?\n/)
    .map(inertCode)
    .join("\n")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Text from the engine. Code is between backticks, and nothing else is markup. */
export function proseHtml(text: string): Markup {
  return html`${text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 0 ? part : html`<code>${part}</code>`))}`;
}

export function bulletsHtml(items: readonly string[]): Markup | false {
  return items.length > 0 && html`<ul>${items.map((item) => html`<li>${proseHtml(item)}</li>`)}</ul>`;
}

/** A list of labelled parts. One with no content is left out. */
export function fieldsHtml(fields: readonly (readonly [label: string, content: Content])[]): Markup {
  return html`<dl>${fields.map(([label, content]) => Boolean(content) && html`<dt>${label}</dt><dd>${content}</dd>`)}</dl>`;
}

export function placeHtml(location: Location | null): Markup | null {
  return location && html`<span class="place">${location.file}:${location.line}</span>`;
}
