import type { Relation } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import { columnIndex, type SymbolicRow, storedTable } from "../encode/rows";
import type { Concrete } from "../replay/assignment";
import type { Concretizer } from "../replay/concretizer";
import type { SeedRow } from "../replay/seed";
import { isBucketFlag, type ProductEncoding } from "./product-encoding";

/** The subject's seed in the other schema's tables, with the rows and columns that only that one has. */
export async function otherSeed(
  product: ProductEncoding,
  values: Concretizer,
  seed: readonly SeedRow[],
): Promise<SeedRow[]> {
  const { pair, other, otherTables } = product;
  const own = [...values.justification.rows].flatMap(([searched, ids]) => {
    const table = otherTables.get(searched);
    return table && !table.view ? ids.map((id) => ({ table, id, from: null })) : [];
  });
  const shared = seed.flatMap((from) => {
    const table = pair.twinOf(from.table);
    return table ? [{ table, id: from.id, from }] : [];
  });
  const rows: SeedRow[] = [];
  for (const { table, id, from } of [...shared, ...own]) {
    rows.push({ table, id, values: await valuesIn(values, table, storedTable(other, table).at(id), from) });
  }
  return rows;
}

async function valuesIn(
  values: Concretizer,
  table: Relation,
  row: SymbolicRow,
  from: SeedRow | null,
): Promise<SeedRow["values"]> {
  const { justification } = values;
  const found = new Map<number, Concrete | null>();
  for (const [index, column] of table.columns.entries()) {
    if (column.generated || isBucketFlag(table, index)) continue;
    const position = from ? columnIndex(from.table, column.name) : -1;
    const namesake = from?.table.columns[position];
    const seeded = from?.values.get(position);
    if (seeded !== undefined) found.set(index, seeded);
    else if (namesake && !namesake.generated && !namesake.identity) {
      // The subject's seed left this column to its default.
      if (namesake.default?.sql !== column.default?.sql)
        found.set(index, namesake.default && { sql: namesake.default.sql });
    } else {
      const value = row.get(index);
      const twins = [...justification.terms].filter((term) =>
        [value.term, value.isNull].some((part) => isCongruent(values, term, part)),
      );
      const isNeeded = column.notNull && !column.default && !column.identity;
      const isNull = twins.some((term) => isCongruent(values, term, value.isNull) && justification.holds(term));
      const term = twins.find((one) => isCongruent(values, one, value.term)) ?? value.term;
      if (twins.length > 0 || isNeeded) found.set(index, isNull ? null : await values.of(term));
    }
  }
  return found;
}

function isCongruent({ classes }: Concretizer, a: Term, b: Term): boolean {
  return (
    a.kind === "apply" &&
    b.kind === "apply" &&
    a.symbol === b.symbol &&
    a.args.every((arg, index) => classes.of(arg) === classes.of(b.args[index] ?? arg))
  );
}
