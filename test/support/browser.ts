import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const CACHE = join(import.meta.dirname, "../../.cache/browser");
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

export const findChromium = (): string | undefined =>
  ["chromium", "chromium-browser", "google-chrome"].map((name) => Bun.which(name) ?? undefined).find(Boolean);

/** The Chromium on PATH, driven by a playwright-core that is installed into .cache on first use. */
export async function startBrowser(): Promise<any> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("this needs chromium on PATH");
  const library = join(CACHE, "node_modules/playwright-core/index.mjs");
  if (!existsSync(library)) {
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(join(CACHE, "package.json"), "{}");
    await Bun.$`npm install --silent --no-audit --no-fund playwright-core@1.64.1`.cwd(CACHE);
  }
  return (await import(library)).chromium.launch({ executablePath, args: QUIET });
}
