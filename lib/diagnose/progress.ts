import { unreachable } from "../core/unreachable";
import { tableName } from "../schema/catalog/lookup";
import type { VerifierTask } from "../verify/checks/types";
import { describePath } from "./findings/paths";

/** What the verifier is about to do, for the progress display. */
export function describeTask(task: VerifierTask): string {
  switch (task.kind) {
    case "check":
      return `Checking ${tableName(task.cell.table)} ${task.cell.command}`;
    case "compare":
      return `Comparing ${tableName(task.cell.table)} ${task.cell.command}`;
    case "lockout":
      return `Looking for lock-outs on ${tableName(task.cell.table)}`;
    case "call":
      return `Trying the app's calls on ${task.name}`;
    case "replay":
      return `Replaying ${describePath(task.path)}`;
    default:
      return unreachable(task);
  }
}
