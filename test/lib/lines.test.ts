import { expect, test } from "bun:test";
import fc from "fast-check";
import { parseJsonSource } from "../../src/lib/json-file.ts";
import { parseToml } from "../../src/lib/toml.ts";
import { parseYaml } from "../../src/lib/yaml/index.ts";

// The reference is the writer: it notes the line it is on as it writes each key and item.
const awkward = fc.string({
  unit: fc.constantFrom("a", "é", " ", "#", "=", ":", ".", ",", "[", "]", "{", "}", '"', "'", "\\", "\n"),
  maxLength: 5,
});
const scalar = fc.oneof(awkward, fc.integer(), fc.boolean(), fc.constant(1.5e-7));
const key = fc.oneof(fc.constantFrom("id", "cases", "a-b", "7"), awkward.filter(Boolean));
const { table } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie("value"), { maxLength: 3 }),
    tie("table"),
    fc.array(tie("table"), { maxLength: 2 }),
  ),
  table: fc.dictionary(key, tie("value"), { maxKeys: 3 }),
})) as any;

const isTable = (value) => typeof value === "object" && !Array.isArray(value);

function writer(coins) {
  let flips = 0;
  const page = {
    text: "",
    lines: [] as any[],
    coin: () => coins[flips++ % coins.length],
    put: (text) => void (page.text += text),
    mark: (path) => page.lines.push([path, page.text.split("\n").length]),
  };
  return page;
}

function flow(page, value, path, { sign, gap, name = JSON.stringify, tall = true }) {
  if (typeof value !== "object") return page.put(JSON.stringify(value));
  const list = Array.isArray(value);
  page.put(list ? "[" : "{");
  for (const [at, [key, item]] of Object.entries(value).entries()) {
    page.put((at ? "," : "") + ((list || tall) && page.coin() ? gap : " "));
    page.mark([...path, list ? at : key]);
    if (!list) page.put(name(key) + sign);
    flow(page, item, [...path, list ? at : key], { sign, gap, name, tall });
  }
  page.put(list ? "]" : "}");
}

const tomlKey = (name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));

function toml(page, data, path) {
  const later: any[] = [];
  for (const [name, value] of Object.entries<any>(data)) {
    const tables = isTable(value) || (Array.isArray(value) && value.length && value.every(isTable));
    if (tables && page.coin()) {
      later.push([name, value]);
      continue;
    }
    page.mark([...path, name]);
    page.put(`${tomlKey(name)} = `);
    if (typeof value === "string" && page.coin())
      page.put(`"""\n[[cases]]\nid = ${JSON.stringify(value).slice(1, -1)}""""`);
    else flow(page, value, [...path, name], { sign: " = ", gap: " # it's ] \"\n", name: tomlKey, tall: false });
    page.put(page.coin() ? "\n\n# [x]\n" : "\n");
  }
  for (const [name, value] of later) {
    const header = [...path, name]
      .filter((part) => typeof part === "string")
      .map(tomlKey)
      .join(".");
    for (const [at, item] of [value].flat().entries()) {
      const here = isTable(value) ? [...path, name] : [...path, name, at];
      page.mark(here);
      page.put(isTable(value) ? `[${header}]\n` : `[[ ${header} ]]\n`);
      toml(page, item, here);
    }
  }
}

test("a line is found after a very long string, and beside an integer past 2^53", () => {
  const { data, lineOf } = parseToml(`a = "${"x".repeat(2e6)}"\n[t]\nid = 9007199254740993\nn = 1`, "file");
  expect([data.t, lineOf(["t", "n"])]).toEqual([{ id: 9007199254740993n, n: 1 }, 4]);
});

test.each([
  ["TOML", parseToml, (page, data) => toml(page, data, [])],
  ["JSON", parseJsonSource, (page, data) => flow(page, data, [], { sign: ": ", gap: "\n\t" })],
  ["YAML", parseYaml, (page, data) => flow(page, data, [], { sign: ": ", gap: " # it's ]\n " })],
])("finds the line of every key and item in %s", (_, parse: any, write) => {
  fc.assert(
    fc.property(table, fc.array(fc.boolean(), { minLength: 1 }), fc.constantFrom("\n", "\r\n"), (data, coins, end) => {
      const page = writer(coins);
      write(page, data);
      const { lineOf } = parse(page.text.replaceAll("\n", end), "file");
      expect(page.lines.map(([path]) => [path, lineOf(path)])).toEqual(page.lines);
    }),
    { seed: 9, numRuns: 600 },
  );
});
