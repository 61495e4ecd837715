/** Converts to snake case, so that `userId`, `UserID` and `user_id` compare equal. */
export function snake(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[\s-]+/g, "_")
    .toLowerCase()
    .replace(/^_+/, "");
}

/** The singular of a table's name, in snake case: `category` for `Categories`. */
export function singular(name: string): string {
  return snake(name)
    .replace(/ies$/, "y")
    .replace(/(?<=ss|x|ch|sh)es$|(?<!s|atu)s$/, "");
}
