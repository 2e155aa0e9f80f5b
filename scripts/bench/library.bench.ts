import { join } from "node:path";
import { addCase, checkReply, loadSuite } from "../../src/index.ts";
import { type Bench, BINARY, folderWith, NODE_START, timeEach, timeHere, within } from "./measure.ts";

function suiteOf(size: number): string {
  const cases = Array.from(
    { length: size },
    (_, at) =>
      `\n[[cases]]\nid = "c${at}"\ntags = ["t"]\ninput = "Ticket ${at}: nobody can log in"\nexpected = "urgent"\n`,
  );
  const head = 'prompt = "prompt.md"\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n';
  return folderWith({ "suite.toml": head + cases.join(""), "prompt.md": "Sort tickets." });
}

const says = (text: string) => (stdout: string) => {
  if (!stdout.includes(text)) throw new Error(`expected ${text} in: ${stdout}`);
};

const bench: Bench = async function* () {
  const cwd = folderWith({ "validia.toml": 'model = "a:b"\n[run]\nreps = 3\n', ".env": "VALIDIA_RUN__RETRIES=1\n" });
  const [config, node] = await timeEach([{ command: [BINARY, "config"], cwd, verify: says(".env:1") }, NODE_START], 41);
  yield within("`config`", config, "node -e 0", node, 1);

  const dir = suiteOf(20_000);
  const path = join(dir, "suite.toml");
  const suite = await loadSuite(path);
  const checking = await timeHere(async () => {
    let passed = 0;
    for (let at = 0; at < 100_000; at++) {
      if ((await checkReply(suite, `c${at % 20_000}`, at % 2 ? "Urgent." : "normal")).passed) passed++;
    }
    if (passed !== 50_000) throw new Error(`${passed} replies passed`);
  });
  yield { work: "`checkReply`, 100,000 labels", ours: checking, goal: { text: "under 1 s", met: checking.wall < 1 } };

  let added = 0;
  const loading = await timeHere(() => loadSuite(path), 7);
  const adding = await timeHere(() => addCase(path, { id: `new${added++}`, input: "Down", expected: "urgent" }), 7);
  yield within("`addCase`, 20,000 cases", adding, "loadSuite", loading, 2);

  const [add, check] = await timeEach(
    [
      { command: [BINARY, "add", path, "--input", "Down", "--expected", "urgent"], verify: says("added") },
      { command: [BINARY, "check", path, "c0", "--reply", "urgent"], verify: says("pass") },
    ],
    7,
  );
  yield within("`add`, 20,000 cases", add, "one load (`check`)", check, 2);
};

export default bench;
