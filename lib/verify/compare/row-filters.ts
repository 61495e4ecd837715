/** Code that looks up only some rows of a table, such as the caller's own, can't tell what policies do to the others. */

import type { Body, Expr, Query, SourceId } from "../../program/ir/types";
import { flattened, walkIr } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { hasEffects } from "../encode/hoist";

/** The conjuncts of a WHERE that depend only on the row of `source` and on the session. */
export interface RowFilter {
  readonly source: SourceId;
  readonly tests: readonly Expr[];
}

/** The filters of each relation that the code reads only through filters. */
export function rowFiltersIn({ effects }: AnalyzedSchema, code: Expr | Query | Body): Map<Oid, RowFilter[]> {
  const isOnlyOn = (source: SourceId, test: Expr): boolean => {
    let isClosed = effects.of(test).reads.size === 0 && !hasEffects(effects.of(test));
    walkIr(test, {
      expr(part) {
        const isForeign =
          part.kind === "column"
            ? part.source !== source
            : "query" in part || ["variable", "whole-row", "aggregate", "opaque"].includes(part.kind);
        isClosed &&= !isForeign;
      },
    });
    return isClosed;
  };
  const wheres = new Map<object, Expr | null>();
  const found = new Map<Oid, RowFilter[]>();
  const unfiltered = new Set<Oid>();
  walkIr("statements" in code ? code.statements : code, {
    query(query) {
      if (query.kind === "select") for (const entry of query.from) wheres.set(entry, query.where);
    },
    from(entry) {
      if (entry.kind !== "relation") return;
      const { relation, source } = entry;
      const tests = flattened(wheres.get(entry) ?? null, "and").filter((test) => isOnlyOn(source, test));
      if (tests.length === 0) unfiltered.add(relation);
      found.set(relation, [...(found.get(relation) ?? []), { source, tests }]);
    },
    write: ({ relation }) => unfiltered.add(relation),
    gap({ summary }) {
      for (const oid of summary.reads) unfiltered.add(oid);
    },
  });
  return new Map([...found].filter(([oid]) => !unfiltered.has(oid)));
}
