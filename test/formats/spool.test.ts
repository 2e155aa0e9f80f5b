import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { readTable } from "../../src/formats/dataset/table.ts";
import { loadSuite as streamSuite } from "../../src/formats/load.ts";
import { createCodec } from "../../src/formats/spool/codec.ts";
import { createSpool } from "../../src/formats/spool/index.ts";
import { loadSuite } from "../../src/index.ts";
import { isLazy, SHORT_LIST } from "../../src/lib/list.ts";
import { project, validia } from "../support/cli.ts";

const SEEDED = { seed: 7, numRuns: 30 };
const range = (length, make) => Array.from({ length }, (_, at) => make(at));

test("a spool on disk gives back what was added, in any order", () => {
  const odd = [
    () => 1,
    "\x7f0",
    "\x7f",
    "\ud800",
    "é\n漢😀".repeat(20_000),
    undefined,
    NaN,
    JSON.parse('{"__proto__":"\x7f"}'),
  ];
  const value = fc.oneof(fc.anything({ withBigInt: true, withDate: true, withMap: true }), fc.constantFrom(...odd));
  const noNegativeZero = (list) => !/-0\b/.test(Bun.inspect(list, { depth: 99 }));
  fc.assert(
    fc.property(
      fc.array(value, { minLength: 1, maxLength: 60, size: "max" }).filter(noNegativeZero),
      fc.array(fc.nat()),
      (values, picks) => {
        const spool = createSpool(createCodec(), true);
        const items = values.map((each) => ({ list: [each] }));
        for (const item of items) spool.add(item);
        for (const pick of picks) expect(spool.at(pick % items.length)).toEqual(items[pick % items.length]);
        expect([...spool.list()]).toEqual(items);
      },
    ),
    SEEDED,
  );
});

test("a spool moves to disk when its items are many, or large", () => {
  const filled = (count, text) => {
    const spool = createSpool(createCodec());
    for (let at = 0; at < count; at++) spool.add({ text });
    return isLazy(spool.list());
  };
  expect([filled(SHORT_LIST, "a"), filled(SHORT_LIST + 1, "a"), filled(20, "a".repeat(1e6))]).toEqual([
    false,
    true,
    true,
  ]);
});

test("cells survive being read in pieces, whatever the delimiter and the line ends", async () => {
  const cell = fc.constantFrom(
    "a",
    "é漢😀",
    "one\ntwo\n\nthree\n".repeat(40),
    'say "hi"',
    "\ufeffx",
    "b, c; d",
    "long ".repeat(300),
  );
  const rows = fc.array(fc.tuple(cell, cell), { minLength: 300, maxLength: 400 });
  await fc.assert(
    fc.asyncProperty(
      rows,
      fc.constantFrom(",", ", ", ";"),
      fc.constantFrom("\n", "\r\n", "\r"),
      async (cells, delimiter, end) => {
        const quoted = (text) => (/[\n",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
        const text = [["input", "expected"], ...cells].map((row) => row.map(quoted).join(delimiter)).join("\n");
        const table = await readTable(join(project({ "d.csv": text.replaceAll("\n", end) }), "d.csv"), {
          wanted: ["input", "expected"],
        });
        expect(table.rows.map((row) => row.cells)).toEqual(cells);
      },
    ),
    SEEDED,
  );
});

describe.each(["csv", "jsonl"])("a long .%s", (ending) => {
  const labels = range(40, (at) => `label-${at}`);
  const lineOf = (row) => (ending === "csv" ? Object.values(row).join(",") : JSON.stringify(row));
  const suiteOf = (rows) =>
    project({
      [`d.${ending}`]: [...(ending === "csv" ? [Object.keys(rows[0]).join(",")] : []), ...rows.map(lineOf)].join("\n"),
      "suite.toml": `target = "t"\ndataset = "d.${ending}"\ngrade = { type = "label", labels = ${JSON.stringify(labels)} }`,
      "validia.toml": '[targets.t]\nmock = "label-0"',
    });
  const rows = range(SHORT_LIST + 500, (at) => ({
    input: at % 2 ? "the same" : `ticket ${at}`,
    expected: labels[at % 7],
    tags: at % 100 ? "billing" : "BILLING",
    note: `${(at * 7919) % 100_000}`,
  }));

  test("loads as a short one does, and the library gives an array", async () => {
    const dir = suiteOf(rows);
    const { cases, grade } = await streamSuite(dir);
    expect(isLazy(cases)).toBe(true);
    expect(cases[0]).toEqual({ ...(await streamSuite(suiteOf(rows.slice(0, 3)))).cases[0], tags: ["billing"] });
    expect(cases[0].checks[0]).toBe(cases[7].checks[0]);
    expect(cases[0].checks[0].among).toBe(grade.labels);

    const editable = (await loadSuite(dir)).cases;
    editable[1].input = "edited";
    expect([editable[1].input, editable.push(editable[0])]).toEqual(["edited", rows.length + 1]);
  });

  test("numbers repeated inputs by what their rows hold", async () => {
    const ids = Array.from((await streamSuite(suiteOf(rows))).cases, ({ id }) => id);
    const keyOf = (at) => JSON.stringify([rows[at].expected, Object.values(rows[at])]);
    const repeats = range(rows.length / 2, (at) => [keyOf(2 * at + 1), ids[2 * at + 1]]).sort(([a], [b]) =>
      a < b ? -1 : 1,
    );
    const [[, first]] = repeats;
    expect(repeats.map(([, id]) => id)).toEqual(range(repeats.length, (at) => (at ? `${first}-${at + 1}` : first)));
  });

  test("has a slip in its last rows reported before any call, and leaves no file behind", async () => {
    const last = rows.length - 1;
    const numbered = rows.map((row, at) => ({
      id: `c${at % last}`,
      ...row,
      expected: at === last - 1 ? "labl-1" : row.expected,
    }));
    const [cwd, TMPDIR] = [suiteOf(numbered), project()];
    const { code, stderr } = await validia(["run", "suite.toml"], { cwd, env: { TMPDIR } });
    const line = (at) => `d.${ending}:${at + (ending === "csv" ? 2 : 1)}`;
    expect([code, readdirSync(TMPDIR)]).toEqual([2, []]);
    expect(stderr).toContain(`${line(last - 1)}: expected: 'labl-1' is not a label`);
    expect(stderr).toContain(`${line(last)}: id: 'c0' is already the id of the row at ${line(0)}`);
  });

  test("says so where it has no room to wait", async () => {
    const { code, stderr } = await validia(["run", "suite.toml"], {
      cwd: suiteOf(rows),
      env: { TMPDIR: join(project(), "none") },
    });
    expect([code, stderr]).toEqual([2, expect.stringContaining("point TMPDIR elsewhere")]);
  });
});
