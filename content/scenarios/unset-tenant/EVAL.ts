import type { TestCaller } from "../../../lib/features/testgen/types";

export const callers: TestCaller[] = [{ role: "app_user", settings: { "app.tenant": "acme" } }];
