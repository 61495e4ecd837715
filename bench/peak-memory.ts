/** Prints the peak memory in MB of one check by a built engine: of so many tables, or of a folder's project. */
import { spawnEngineThread } from "../cli/engine-thread";
import { must } from "../lib/core/unreachable";
import { createSupervisor } from "../workers/supervisor";
import { readProjects } from "./corpus";
import { membershipSchema, requestFor } from "./schemas";

const [worker = "", first = "", name] = process.argv.slice(2);
const request =
  name === undefined
    ? requestFor(membershipSchema(Number(first)))
    : must((await readProjects(first, /./)).find((project) => project.name === name)).request;
const supervisor = createSupervisor(() => spawnEngineThread(new URL(worker)));
await supervisor.check(request);
await supervisor.close();
console.log(Math.round((process.resourceUsage().maxRSS * 1024) / 1e6));
