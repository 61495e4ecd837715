/** What is open on the leaderboard, as the fragment of its address. */
import { GROUPS, type Group } from "./board";

export interface Choice {
  /** An entry's. */
  readonly id: string;
  readonly group: Group | null;
  readonly scenario: string | null;
}

export function fragmentOf({ id, group, scenario }: Choice): string {
  const fields = { entry: id, ...(group && { [group.facet]: group.value }), ...(scenario !== null && { scenario }) };
  return `#${new URLSearchParams(fields)}`;
}

/** Null if it names no entry. A group that doesn't exist is passed over. */
export function choiceIn(fragment: string): Choice | null {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const id = fields.get("entry");
  const group = GROUPS.find(({ facet, value }) => fields.get(facet) === value) ?? null;
  return id === null ? null : { id, group, scenario: fields.get("scenario") };
}
