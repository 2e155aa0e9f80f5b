import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { thousands } from "../../src/base/text.ts";
import { REPORTERS } from "../../src/report/reporters.ts";
import { findChromium, startBrowser } from "../../test/support/browser.ts";
import { largeProject } from "../../test/support/reports.ts";
import { type Bench, BINARY, folderWith, type Job, median, type Row, timeEach, timeOnce, within } from "./measure.ts";

/** From asking for the page to the result of a first search. */
async function pageRow(path: string, size: string, cases: number): Promise<Row> {
  const browser = await startBrowser();
  const times: number[] = [];
  try {
    for (let round = 0; round < 3; round++) {
      const page = await browser.newPage();
      const started = performance.now();
      await page.goto(pathToFileURL(path).href);
      await page.fill("#search", `${cases - 1}x`);
      if ((await page.locator(".case").count()) !== 1) throw new Error("the search did not find its one case");
      times.push((performance.now() - started) / 1000);
      await page.close();
    }
  } finally {
    await browser.close();
  }
  const note = `${median(times).toFixed(2)} s, a page of ${(statSync(path).size / 2 ** 20).toFixed(0)} MB`;
  return { work: `open and search in Chromium, ${size}`, note, goal: { text: "within 2 s", met: median(times) <= 2 } };
}

const bench: Bench = async function* () {
  for (const [cases, length] of [
    [20_000, 300],
    [20_000, 10_000],
    [200, 1_000_000],
  ] as const) {
    const cwd = folderWith(largeProject(cases, length));
    await timeOnce({ command: [BINARY, "run", "suite.toml", "-o", "runs"], cwd });
    const run = join("runs", readdirSync(join(cwd, "runs"))[0]!);
    const job = (...flags: string[]): Job => ({ command: [BINARY, "report", run, ...flags], cwd });
    const names = Object.keys(REPORTERS);
    const [plain, ...samples] = await timeEach([job(), ...names.map((name) => job(`--${name}`, `r.${name}`))], 3);
    const size = `${thousands(cases)} replies of ${thousands(length)} characters`;
    for (const [at, name] of names.entries()) {
      const sample = samples[at]!;
      const goal = { text: "under 250 MB", met: sample.mb < 250 };
      yield { ...within(`report --${name}, ${size}`, sample, "the terminal report", plain), goal };
    }
    if (findChromium()) yield await pageRow(join(cwd, "r.html"), size, cases);
  }
};

export default bench;
