/** The leaderboard's selection, encoded in the URL fragment. */
import { GROUPS, type Group } from "./board";

export interface Choice {
  /** The id of the selected entry. */
  readonly id: string;
  readonly group: Group | null;
  readonly scenario: string | null;
}

export function fragmentOf({ id, group, scenario }: Choice): string {
  const fields = { entry: id, ...(group && { [group.facet]: group.value }), ...(scenario !== null && { scenario }) };
  return `#${new URLSearchParams(fields)}`;
}

/** Null if the fragment names no entry. An unknown group is ignored. */
export function choiceIn(fragment: string): Choice | null {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const id = fields.get("entry");
  const group = GROUPS.find(({ facet, value }) => fields.get(facet) === value) ?? null;
  return id === null ? null : { id, group, scenario: fields.get("scenario") };
}
