import { expect, test } from "vitest";
import { readExamples } from "../../content/examples";
import { analyse, verdictsOf } from "../../test/support/engine";

/** Every cell that is not proved, as each example's menu entry promises. */
const PROMISED: Record<string, Record<string, string>> = {
  trips: { "bookings select": "VULNERABLE", "companions delete": "VULNERABLE" },
  recipes: { "meal_plans select": "UNKNOWN needs-intent", ...all("shopping_items") },
  helpdesk: { "tickets select": "VULNERABLE" },
  wiki: { "team_members insert": "VULNERABLE", "teams select": "VULNERABLE", ...all("pages") },
  shop: { "orders select": "VULNERABLE", "orders update": "VULNERABLE" },
  clinic: { "lab_results select": "VULNERABLE" },
  credits: { "accounts update": "VULNERABLE" },
  documents: { "storage.objects select": "VULNERABLE" },
  chat: { "room_members select": "BROKEN", "messages select": "BROKEN" },
  tenants: { "contracts update": "VULNERABLE" },
  invoices: {},
};

function all(table: string) {
  return Object.fromEntries(["select", "insert", "update", "delete"].map((one) => [`${table} ${one}`, "VULNERABLE"]));
}

test.each(readExamples())("$title: $summary", async ({ id, schema, intent }) => {
  const report = await analyse(schema, intent || undefined);
  const open = Object.entries(verdictsOf(report)).filter(([, verdict]) => verdict !== "ISOLATED");
  expect(Object.fromEntries(open)).toEqual(PROMISED[id]);
  expect(report.diagnostics.filter(({ severity }) => severity !== "info")).toEqual([]);
});
