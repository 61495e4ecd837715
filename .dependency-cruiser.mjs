/** The parts of `lib`, in order. Each may import only from those before it. */
const PARTS = ["core", "smt", "schema", "program", "verify", "diagnose", "features", "render", "teach", "engine"];

/** Expressions hold queries and queries hold expressions, so the passes over them call each other. */
const MUTUALLY_RECURSIVE = "^(lib/program/ir|lib/verify/encode)/";

const forbid = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

export default {
  forbidden: [
    ...PARTS.map((part, index) =>
      forbid(
        `${part}-imports-earlier-parts`,
        "A part of lib imports only from itself and from the parts before it, and never from the page or the CLI.",
        { path: `^lib/${part}/` },
        { pathNot: `^lib/(${PARTS.slice(0, index + 1).join("|")})/` },
      ),
    ),
    forbid("every-file-in-a-part", "Move the file into a part.", { path: `^lib/(?!(${PARTS.join("|")})/)` }, {}),
    forbid(
      "features-stay-apart",
      "Move what two features share into an earlier part.",
      { path: "^lib/features/([^/]+)/" },
      { path: "^lib/features/", pathNot: "^lib/features/$1/" },
    ),
    forbid("no-cycles", "Move what both files need into a third.", { pathNot: MUTUALLY_RECURSIVE }, { circular: true }),
    forbid(
      "recursion-stays-inside",
      "A cycle may not leave the folder of a mutually recursive pass.",
      { path: MUTUALLY_RECURSIVE },
      { circular: true, pathNot: "^$1/" },
    ),
  ],
  options: {
    // TypeScript 7 has no JavaScript API to parse with.
    parser: "swc",
    includeOnly: "^(app|bench|cli|components|content|lib|scripts|workers)/",
    exclude: "\\.test\\.ts$",
    // The swc parser reads no JSX. An import of a component is still seen, so lib can't reach one.
    doNotFollow: "\\.tsx$",
    enhancedResolveOptions: { extensions: [".ts", ".tsx", ".mjs", ".json"] },
  },
};
