import { expect, test } from "vitest";
import { handoverOf } from "./handover";

const applied = [{ name: "hedgerow-fixes.sql", text: "first;\n" }];

test("the migration and the prompt hold the applied fixes, and then the new ones", () => {
  const { migration, prompt } = handoverOf(applied, { migration: "second; -- ```\n", repairs: [] });
  expect(migration).toBe("first;\n\nsecond; -- ```\n");
  expect(prompt).toContain(`\`\`\`\`sql\n${migration}\`\`\`\``);
  expect(handoverOf(applied, null).migration).toBe("first;\n");
});
