// Next reads this from the environment only, and after it has loaded this file.
process.env.NEXT_TELEMETRY_DISABLED = "1";

/** BASE_PATH=/hedgerow builds a site for that folder of its host. */
const basePath = `/${process.env.BASE_PATH ?? ""}/`.replace(/\/+/g, "/").slice(0, -1);

/** @type {import("next").NextConfig} */
export default {
  output: "export",
  basePath,
  // Every host serves learn/index.html at /learn/, and few serve learn.html at /learn.
  trailingSlash: true,
  env: { NEXT_PUBLIC_BASE_PATH: basePath },
  agentRules: false,
  experimental: {
    agentUpgrade: false,
    // The server's code only renders the pages once, and is not shipped.
    turbopackMinify: { server: false, client: true },
    turbopackSourceMaps: false,
    // CI builds once, so nothing would read the cache.
    turbopackFileSystemCacheForBuild: !process.env.CI,
  },
  // `tsc` checks the whole project. Next rewrites any tsconfig that extends no other, so it gets its own.
  typescript: { ignoreBuildErrors: true, tsconfigPath: "app/tsconfig.json" },
};
