import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const PAGE = join(import.meta.dirname, "../../src/report/html/page");

/** As a Content-Security-Policy names an inline script or style. */
const hash = (text: string): string => `sha256-${createHash("sha256").update(text).digest("base64")}`;

/** The HTML report's script and style, as text that every runtime and bundler can import. */
export default async function report(): Promise<Record<string, string>> {
  const { outputs } = await Bun.build({ entrypoints: [join(PAGE, "main.js")], minify: { whitespace: true } });
  const script = (await outputs[0]!.text()).trim();
  const sheets = ["base", "figures", "cases", "phone"].map((name) => readFileSync(join(PAGE, `${name}.css`), "utf8"));
  const style = sheets.join("").replace(/\s+/g, " ").trim();
  const page = { script, script_hash: hash(script), style, style_hash: hash(style) };
  return { "src/report/html/page.generated.json": `${JSON.stringify(page, undefined, 2)}\n` };
}
