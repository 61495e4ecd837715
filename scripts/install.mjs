// Installs the dependencies if any is missing or at another version, so that `npm start` and `npm test` each work
// alone on a fresh clone. It runs before anything is installed, and so is plain JavaScript.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);

function manifest(folder) {
  const file = new URL(`${folder}/package.json`, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

const { dependencies, devDependencies } = manifest(".");
const { packages: locked } = JSON.parse(readFileSync(new URL("package-lock.json", root), "utf8"));
const isInstalled = (name) => manifest(`node_modules/${name}`).version === locked[`node_modules/${name}`]?.version;

// npm writes its own record last, so an install that was interrupted has none.
const isFinished = existsSync(new URL("node_modules/.package-lock.json", root));

if (!isFinished || !Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  // Through a shell, because npm is a .cmd file on Windows. NODE_ENV=production would omit the build tools.
  // A global install from git passes its own flags on, and the scripts include the one that called this.
  const command = `npm ${isFinished ? "install" : "ci"} --global=false --ignore-scripts --include=dev --no-audit --no-fund`;
  process.exitCode = spawnSync(command, { cwd: root, shell: true, stdio: "inherit" }).status ?? 1;
}
