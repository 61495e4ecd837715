/** The leaderboard's selection, encoded in the URL fragment. */
import { type FacetGroup, GROUPS } from "./board";

export interface BoardSelection {
  /** The id of the selected entry. */
  readonly id: string;
  readonly group: FacetGroup | null;
  readonly scenario: string | null;
}

export function fragmentOf({ id, group, scenario }: BoardSelection): string {
  const fields = { entry: id, ...(group && { [group.facet]: group.value }), ...(scenario !== null && { scenario }) };
  return `#${new URLSearchParams(fields)}`;
}

/** Null if the fragment names no entry. An unknown group is ignored. */
export function choiceIn(fragment: string): BoardSelection | null {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const id = fields.get("entry");
  const group = GROUPS.find(({ facet, value }) => fields.get(facet) === value) ?? null;
  return id === null ? null : { id, group, scenario: fields.get("scenario") };
}
