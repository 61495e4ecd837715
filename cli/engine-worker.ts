import { createEngine } from "../lib/engine/engine";
import { nodeAssets } from "./assets";
import { serveParent } from "./serve-parent";

serveParent(async () => createEngine(await nodeAssets()));
