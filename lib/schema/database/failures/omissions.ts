import { SQLSTATE } from "../../../core/sql/sqlstate";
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
    error: { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message: omission.message },
    kind: "omission",
    affects: scopeOf(omission),
  }));
}
