import type { Catalog } from "../../catalog/types";
import type { Omission } from "../../input/forms/notes";
import type { FailedStatement, FailureScope } from "./types";

/** Treats each omission in the input as a failed statement, so that it withholds proofs in the same way. */
export function omissionFailures(omissions: readonly Omission[], catalog: Catalog): FailedStatement[] {
  const scopeOf = ({ table, commands }: Omission): FailureScope => {
    if (!table) return "everything";
    const oids = [...catalog.relations.values()]
      .filter(({ schema, name }) => name === table.name && schema === (table.schema ?? schema))
      .map(({ oid }) => oid);
    const [relations, none] = [new Set(oids), new Set<number>()];
    return {
      relations,
      altered: relations,
      written: none,
      routines: none,
      changed: none,
      ...(commands && { commands }),
    };
  };
  return omissions.map((omission) => ({
    location: omission.location,
    error: { code: "0A000", message: omission.message },
    kind: "omission",
    affects: scopeOf(omission),
  }));
}
