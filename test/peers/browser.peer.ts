// The HTML report in real Chromium.
import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { startBrowser } from "../support/browser.ts";
import { project, validia } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { HOSTILE, hostileProject, largeProject } from "../support/reports.ts";
import { indexOf, labelSuite, projectOn, rightAnswer } from "../support/suites.ts";

let browser, page, complaints, pair;

/** A's one wrong case is c0. B mends it, and gets c1 and c3 wrong. */
beforeAll(async () => {
  browser = await startBrowser();
  let wrong = [0];
  const flip = { urgent: "normal", normal: "urgent" };
  using fake = startFake({
    reply: (call) => (wrong.includes(indexOf(call)) ? flip[rightAnswer(call)] : rightAnswer(call)),
  });
  const { dir, run } = projectOn(fake, labelSuite(8));
  await run("-n", "2");
  wrong = [1, 3];
  await run("-n", "2", "--baseline", "last", "--fail-under", "90", "--html", "r.html");
  pair = dir;
}, 600_000);
afterAll(() => browser?.close());

// No page may log an error, break its own policy, or ask for anything but itself.
afterEach(async () => {
  await page.close();
  expect(complaints).toEqual([]);
});

async function open(dir, options = {}) {
  const url = pathToFileURL(join(dir, "r.html")).href;
  [page, complaints] = [await browser.newPage(options), []];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url() !== url && complaints.push(request.url()));
  await page.goto(url);
}

async function openRunOf(files, options) {
  const cwd = project(files);
  await validia(["run", "suite.toml", "--html", "r.html"], { cwd });
  await open(cwd, options);
}

const texts = (selector) => page.locator(selector).allTextContents();
const listed = () => texts(".case > summary b");
const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

async function openAll(selector) {
  await page.$$eval(selector, (all) => all.forEach((one) => (one.open = true)));
  await page.waitForFunction((selector) => !document.querySelector(`${selector}:not(:has(> .body))`), selector);
}

test("two runs stand side by side, with what fell first", async () => {
  await open(pair);
  expect(await page.title()).toBe("triage: FAIL");
  expect(await texts(".runs b")).toEqual(["87.5%", "75.0%"]);
  expect(await texts(".panel:last-child .heat")).toEqual(["8", "0", "4", "4"]);
  expect(await texts("#filters button")).toEqual(["All 8", "Fell 2", "Rose 1", "Failed 3", "Passed 5"]);
  expect((await listed()).slice(0, 3)).toEqual(["c1", "c3", "c0"]);
  await page.click(".case > summary");
  await page.waitForSelector(".case .pair");
  expect(await texts(".case .pair pre")).toEqual(["normal", "urgent"]);

  await page.selectOption("#second", "");
  expect(await page.locator(".panel:visible").count()).toBe(1);
  expect(await texts("#filters button")).toEqual(["All 8", "Failed 1", "Passed 7"]);
});

test("an interval is drawn where its figures say", async () => {
  await open(pair);
  const row = page.locator(".runs li").last();
  const [plot, band] = await Promise.all(
    [".track", ".band"].map((part) =>
      row
        .locator(part)
        .first()
        .evaluate((one) => {
          const { x, width } = one.getBBox();
          return { x, width };
        }),
    ),
  );
  const [low, high] = (await row.locator("b + small").textContent()).match(/[\d.]+/g).map(Number);
  expect((band.x / plot.width) * 100).toBeCloseTo(low, 0);
  expect(((band.x + band.width) / plot.width) * 100).toBeCloseTo(high, 0);
});

test("cases are searched, filtered and opened by keyboard alone", async () => {
  await open(pair);
  await page.keyboard.press("/");
  await page.keyboard.type("TICKET got");
  expect(await listed()).toEqual(["c1", "c3", "c0"]);
  for (const key of ["Shift+Tab", "u"]) await page.keyboard.press(key);
  expect(await listed()).toEqual(["c0"]);
  for (const key of ["Home", "Shift+Tab", "Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"])
    await page.keyboard.press(key);
  expect(await listed()).toEqual(["c1", "c3"]);
  for (const key of ["j", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.waitForSelector(".case .pair");
  expect(await texts(".case[open] > summary b")).toEqual(["c3"]);
  for (const key of ["Tab", "Tab", "Space"]) await page.keyboard.press(key);
  expect(await texts('.case [aria-pressed="true"]')).toEqual(["✓ rep 2", "✕ rep 1"]);
});

test("it follows the system's dark mode, until the button says otherwise", async () => {
  await open(pair, { colorScheme: "dark" });
  const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)));
  expect(await red()).toBeLessThan(50);
  await page.click("#theme");
  expect(await red()).toBeGreaterThan(200);
});

test("it fits a phone, with everything open", async () => {
  await open(pair, { viewport: { width: 340, height: 700 } });
  await openAll(".case");
  await page.$$eval("details", (all) => all.forEach((one) => (one.open = true)));
  expect(await overflow()).toBe(0);
});

test("the figures need no script", async () => {
  await open(pair, { javaScriptEnabled: false });
  expect(await page.locator(".confusion:visible").count()).toBe(2);
});

test("hostile replies stay text, even with the page's policy switched off", async () => {
  await openRunOf(hostileProject(), { bypassCSP: true, viewport: { width: 340, height: 700 } });
  await openAll(".case");
  await openAll(".span");
  expect(await listed()).toHaveLength(HOSTILE.length + 1);
  const shown = await texts(".case pre");
  for (const at of [0, 1, 2, 6]) expect(shown).toContain(HOSTILE[at]);
  expect(shown).toContain("nul\\x00 bell\\x07 form\\x0c del\\x7f c1\\x9b \\uffff \\u202eflip");
  expect(await page.evaluate(() => [window.ran ?? null, document.images.length, document.scripts.length])).toEqual([
    null,
    0,
    2,
  ]);
  expect(await overflow()).toBe(0);
});

test("the policy stops a script that is not ours", async () => {
  await open(pair);
  await page.addScriptTag({ content: "window.ran = 1" }).catch(() => {});
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
  expect(complaints.splice(0).join()).toContain("Content Security Policy");
});

test("20,000 trials are listed a page at a time, and all of them are searched", async () => {
  await openRunOf(largeProject(20_000, 300));
  expect(await texts("#filters button")).toEqual(["All 20,000", "Failed 2,000", "Passed 18,000"]);
  await page.click("#more");
  expect(await texts("#shown")).toEqual(["200 of 20,000 cases"]);
  await page.fill("#search", "19999x");
  expect(await listed()).toEqual(["case-19999"]);
  await openAll(".case");
  const bars = await page.$$eval(".lane i", (all) => all.map(({ style }) => [style.marginLeft, style.width]));
  expect(bars).toEqual([
    ["0%", "40%"],
    ["40%", "20%"],
    ["60%", "40%"],
  ]);
});
