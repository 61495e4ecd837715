/** Node 20 has no middle tier, and optimises most of the engine before that pays. Later versions lack the flag. */
export const LATE_OPTIMISING = process.versions.node.startsWith("20.") ? ["--interrupt-budget=600000"] : [];

/** V8's flags for a process that makes few checks, in which optimising Postgres's WebAssembly takes longer than it saves. */
export const V8_FLAGS = ["--liftoff-only", ...LATE_OPTIMISING];
