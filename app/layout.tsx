import type { Metadata, Viewport } from "next";
import type { ReactNode } from "react";
import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "./globals.css";
import { hrefOf } from "../components/header/pages";
import { THEME_SCRIPT } from "../components/header/theme";

export const metadata: Metadata = {
  title: "Hedgerow",
  description:
    "Paste a Postgres or Supabase schema. Get a proof that users can't reach each other's rows, or the attack that does.",
  icons: { icon: { url: hrefOf("icon.svg"), type: "image/svg+xml", sizes: "any" } },
};

export const viewport: Viewport = { colorScheme: "light dark" };

export default function RootLayout({ children }: { children: ReactNode }): ReactNode {
  return (
    <html lang="en" suppressHydrationWarning>
      <head>
        <script>{THEME_SCRIPT}</script>
      </head>
      <body>{children}</body>
    </html>
  );
}
