import type { TestCaller } from "../../../lib/features/testgen/types";

export const callers: TestCaller[] = [{ role: "billing", settings: { "app.tenant": "acme" } }];
