/** Remedies for partitions that callers can query directly, which bypasses the root's policies. */

import { qualifiedName, quoteLiteral } from "../../../core/sql/quote";
import { isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import { COMMANDS } from "../../../core/types";
import { code, listed } from "../../../core/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { appRoutines, descendants, rootOf } from "../../../schema/catalog/lookup";
import { rlsApplies } from "../../../schema/catalog/privileges";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { Edit, Patch, Remedy } from "../remedy";
import { revoked, statementOn } from "./grants";

const CREATES = /create\s+table\s+(?:if\s+not\s+exists\s+)?/i;
const PARTITION_OF = /\s*partition\s+of\b[\s\S]*/i;

/**
 * Makes the functions that create the table's partitions turn on RLS for each. The new statement is the old one's
 * expression with other words, so it names the partition in the same way.
 */
function securedMakers({ schema: { catalog } }: Analysis, table: Relation): Edit[] {
  const makers = appRoutines(catalog).filter(({ language }) => language === "plpgsql");
  return makers.flatMap((routine) => {
    const text = routine.source?.text ?? "";
    const tokens = PARTITION_OF.test(text) && !/row\s+level\s+security/i.test(text) ? tokenize(text) : [];
    const isGeneric = ![...catalog.relations.values()].some(
      ({ kind, name }) => kind === "partitioned" && text.includes(name),
    );
    if (!isGeneric && !text.includes(table.name)) return [];
    return tokens.flatMap((tail, at): Edit[] => {
      if (tail.kind !== "string" || !PARTITION_OF.test(tail.value)) return [];
      const from = tokens.findLastIndex(
        (token, index) => index <= at && token.kind === "string" && CREATES.test(token.value),
      );
      const ends = tokens.flatMap((token, index) => (index > at && isSymbol(token, ";") ? [index] : []));
      const isFormat = isWord(tokens[from - 2], "format");
      const start = isFormat ? from - 2 : from;
      // The text may be put in a variable first, and run by a later statement.
      const run = isWord(tokens[start - 1], "execute")
        ? at
        : tokens.findIndex((token, index) => index > at && isWord(token, "execute"));
      const end = tokens[ends.find((index) => index > run) ?? -1];
      if (from < 0 || run < 0 || !end) return [];
      const parts = tokens.slice(start, isFormat ? ends[0] : at + 1);
      const sql = parts.map((token, index) => {
        const gap = text.slice(parts[index - 1]?.end ?? token.start, token.start).replace(/--.*|\s+/g, " ");
        const isReworded = token === tail || token === tokens[from];
        const reworded = token.value
          .replace(CREATES, "alter table ")
          .replace(PARTITION_OF, " enable row level security");
        return gap + (isReworded ? quoteLiteral(reworded) : text.slice(token.start, token.end));
      });
      return [{ kind: "splice", routine, start: end.start, end: end.end, text: `;\n  execute ${sql.join("")};` }];
    });
  });
}

export function* closePartitions(analysis: Analysis, { table }: Cell, named: Relation): Generator<Remedy> {
  const { catalog } = analysis.schema;
  const isOpen = (partition: Relation): boolean =>
    partition === named ||
    analysis.routes.entries.some(
      (entry) =>
        entry.kind === "statement" &&
        entry.relation === partition &&
        entry.roles.some((role) => !rlsApplies(catalog, role, partition)),
    );
  const open = descendants(catalog, rootOf(catalog, named)).filter(isOpen);
  const names = open.map(nameOf);
  const lost: Patch = {
    edits: [],
    givesUp: [
      `Callers can no longer name ${listed(names.map(code), 3)}. They reach the same rows through ${code(nameOf(table))}.`,
    ],
    concessions: [{ kind: "route", covers: (entry) => entry.kind === "statement" && open.includes(entry.relation) }],
  };
  const partitions = `${open.length > 1 ? "partitions" : "partition"} ${listed(names, 3)}`;
  const enabling = open.map((partition) =>
    statementOn(analysis, partition, `alter table ${qualifiedName(partition)} enable row level security;`),
  );
  const revoking = open.flatMap((partition) => revoked(analysis, partition, COMMANDS));
  for (const makers of [securedMakers(analysis, table), []]) {
    const later = makers.length > 0 ? ", and secure those that are made later" : "";
    yield {
      ...lost,
      title: `Turn on row-level security for the ${partitions}${later}`,
      edits: [...enabling, ...makers],
    };
    yield { ...lost, title: `Revoke the ${partitions} from callers${later}`, edits: [...revoking, ...makers] };
  }
}
