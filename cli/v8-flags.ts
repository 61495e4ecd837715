/**
 * V8's flags for a process that makes few checks. Optimising Postgres's WebAssembly takes longer than it saves. So does
 * optimising most of the engine, which Node 20 does early because it has no middle tier. Later versions lack that flag.
 */
export const V8_FLAGS = [
  "--liftoff-only",
  ...(process.versions.node.startsWith("20.") ? ["--interrupt-budget=600000"] : []),
];
