/** Tells browser code from server code, by the frameworks' conventions and by who imports whom. */

import type * as t from "@babel/types";
import type { SourceFile } from "../../core/request";
import { specifiersIn } from "./import-paths";
import type { AppModules } from "./modules";
import { ancestorNodes, functionName, isFunctionNode } from "./syntax";
import type { AppCall } from "./types";

const SERVER_PATH =
  /(^|\/)((supabase|netlify)\/(edge-)?functions|pages\/api|server|backend|scripts?|workers?|cli|bin|seeds?)\/|(^|\/)app\/(.*\/)?route\.\w+$|(^|[/.+])server\.\w+$|(^|\/)middleware\.\w+$/;
const SERVER_TEXT =
  /^\s*["']use server["']|\bDeno\.(env|serve)\b|^#!|["'](server-only|next\/(headers|server)|node:\w+|fs|dotenv(\/config)?|express|fastify|hono|@vercel\/node|@nestjs\/\w+|\$env\/\w+\/private)["']/m;
const CLIENT_DIRECTIVE = /^\s*["']use client["']/m;
const COMPONENT = /\.([jt]sx|vue|svelte|html)$/i;
/** In Next.js's app folder a component is a server component unless it says otherwise. */
const NEXT_PAGE = /(^|\/)app\/(.*\/)?(page|layout)\.[jt]sx?$/;
/** Functions of a page that its framework runs on the server and leaves out of the bundle. */
const SERVER_EXPORTS = ["getServerSideProps", "getStaticProps", "loader", "action"];
const HAS_SERVER_EXPORT = new RegExp(`\\bexport\\s+(async\\s+)?\\w+\\s+(${SERVER_EXPORTS.join("|")})\\b`);
const PRIVATE_VARIABLE = /\bprocess\.env\.(?!NEXT_PUBLIC_|REACT_APP_|EXPO_PUBLIC_|VUE_APP_|GATSBY_|VITE_|NODE_ENV)/;

export class CodeSides {
  private readonly browser: ReadonlySet<string>;
  private readonly server: ReadonlySet<string>;

  constructor(private readonly modules: AppModules) {
    const isServer = ({ name, text }: SourceFile): boolean =>
      !CLIENT_DIRECTIVE.test(text) &&
      (SERVER_TEXT.test(text) || NEXT_PAGE.test(name) || (SERVER_PATH.test(name) && !COMPONENT.test(name)));
    const servers = new Set(modules.files.filter(isServer).map(({ name }) => name));
    const mixed = modules.files.filter(({ text }) => HAS_SERVER_EXPORT.test(text)).map(({ name }) => name);
    const fromServer = this.importedBy([...servers, ...mixed], (name) => !CLIENT_DIRECTIVE.test(modules.textOf(name)));
    const roots = modules.files.filter(
      ({ name, text }) => CLIENT_DIRECTIVE.test(text) || (COMPONENT.test(name) && !fromServer.has(name)),
    );
    this.browser = this.importedBy(
      roots.map(({ name }) => name),
      (name) => !servers.has(name),
    );
    this.server = new Set([...fromServer].filter((name) => !COMPONENT.test(name) || !mixed.includes(name)));
  }

  of(node: t.Node): AppCall["side"] {
    const { name, text } = this.modules.of(node).file;
    const outermost = [...ancestorNodes(node)].findLast(isFunctionNode);
    if (outermost && HAS_SERVER_EXPORT.test(text) && SERVER_EXPORTS.includes(functionName(outermost) ?? ""))
      return "server";
    if (this.browser.has(name)) return "browser";
    return this.server.has(name) || PRIVATE_VARIABLE.test(text) || /^api\//.test(name) ? "server" : "browser";
  }

  /** The files, and all that they import through files that pass the test. */
  private importedBy(roots: readonly string[], passes: (name: string) => boolean): Set<string> {
    const { modules } = this;
    const found = new Set(roots);
    for (const name of found) {
      for (const specifier of specifiersIn(modules.textOf(name))) {
        const imported = modules.paths.resolve(specifier, name);
        if (imported !== undefined && !found.has(imported) && passes(imported)) found.add(imported);
      }
    }
    return found;
  }
}
