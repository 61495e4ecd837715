import type { TestCaller } from "../../../lib/testgen/types";

export const callers: TestCaller[] = [{ role: "app_user", settings: { "app.tenant": "acme" } }];
