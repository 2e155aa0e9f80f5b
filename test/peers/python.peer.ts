import { afterEach, describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { project, start } from "../support/cli.ts";
import { timbalVenv, virtualenv } from "../support/python.ts";
import {
  allGone,
  closeTargets,
  contract,
  expectExampleToRun,
  failure,
  pidsIn,
  request,
  targetIn,
} from "../support/targets.ts";

const timbal = timbalVenv();
const bare = virtualenv([]);
afterEach(closeTargets);

const AGENT = `
import os, subprocess, sys
open("loaded", "w").close()
def agent(text):
    print("noise")
    os.write(1, b'{"value": "more noise"}\\n')
    if text == "crash":
        print("the cause", file=sys.stderr)
        os._exit(0)
    while text == "flood":
        print("x" * 60000)
    if text == "hang":
        with open("pids", "w") as pids:
            print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=pids)
        while True: pass
    return text
`;
test("what a function returns by mistake is never graded as its repr", async () => {
  const dir = project({
    "agent.py": `
class Bot:
    def reply(self, text):
        return {"error": ValueError("no database"), "object": self, "bytes": "é".encode()}[text]
bot = Bot()
`,
  });
  const target = await targetIn(dir, { python: "agent.py::bot.reply" });
  expect((await failure(target.call(request("error")))).message).toContain("ValueError: no database");
  expect((await failure(target.call(request("object")))).message).toContain(
    "an instance of Bot; return the answer's text",
  );
  expect((await target.call(request("bytes"))).text).toBe("é");
  const whole = await targetIn(dir, { python: "agent.py::bot" });
  expect((await failure(whole.call(request("a")))).message).toContain("bot.METHOD");
});

test("a busy function ends when validia is killed outright", async () => {
  const cwd = project({
    "agent.py": AGENT,
    "validia.toml": '[targets.agent]\npython = "agent.py::agent"',
    "suite.toml": 'target = "agent"\n[[cases]]\nid = "a"\ninput = "hang"\nchecks = [{ equals = "fine" }]',
  });
  const { child } = start(["run", "suite.toml"], { cwd, env: bare.env });
  const pids = await pidsIn(cwd);
  child.kill("SIGKILL");
  await allGone(pids);
});

contract("python", {
  spec: () => ({ python: "agent.py::agent" }),
  files: { "agent.py": AGENT },
  entry: "agent.py",
  env: bare.env,
});

const python = (source, env = bare.env) => targetIn(project({ "a.py": source }), { python: "a.py::agent" }, env);
const answer = async (source, ...given) => (await python(source)).call(request(...given));

describe("a plain function", () => {
  test("may be async, a generator, or start a loop of its own", async () => {
    expect((await answer("async def agent(text): return text * 2", "a")).text).toBe("aa");
    expect((await answer("async def agent(text):\n yield 'a'\n yield 'b'", "")).text).toBe("ab");
    expect(
      (await answer("import asyncio\ndef agent(text): return asyncio.run(asyncio.sleep(0, text))", "a")).text,
    ).toBe("a");
  });

  test("gets params as keywords, and the context if it asks", async () => {
    expect(
      (await answer("def agent(b, a, context): return f'{a - b} {context[\"id\"]}'", "", { params: { a: 5, b: 3 } }))
        .text,
    ).toBe("2 one");
    expect((await answer("def agent(text, info): return info['rep']", "")).output).toBe(1);
  });

  test("keeps long integers and marks whole floats", async () => {
    const reply = await answer("def agent(text): return {'id': 2**70, 'price': 2.0, 'n': 2}", "");
    expect(reply.text).toBe('{"id":1180591620717411303424,"price":2,"n":2}');
    expect(reply.root.metadata.python_types).toEqual({ "output.price": "float" });
  });

  test("may return the standard library's values", async () => {
    const source = `
import collections, dataclasses, datetime, decimal, enum
class Size(str, enum.Enum): BIG = "big"
class Name(str): pass
Box = dataclasses.make_dataclass("Box", ["size"])
def agent(text):
    return [Box(Size.BIG), Name("a"), (1,), collections.Counter("aa"), datetime.date(2026, 1, 2), decimal.Decimal("1.10"), float("inf")]`;
    expect((await answer(source, "")).output).toEqual([
      { size: "big" },
      "a",
      [1],
      { a: 2 },
      "2026-01-02",
      "1.10",
      "inf",
    ]);
  });

  test("a case's variables are set before the import", async () => {
    const target = await python("import os\nMODE = os.getenv('MODE', 'base')\ndef agent(text): return MODE");
    expect((await target.call(request("", { env: { MODE: "a" } }))).text).toBe("a");
    expect((await target.call(request(""))).text).toBe("base");
  });

  test.each([
    ["def agent(text):\n return 1 / 0", "error", "ZeroDivisionError: division by zero (a.py:2)"],
    ["import json\ndef agent(text):\n return json.loads('')", "error", "(a.py:3)"],
    ["def agent(text): pass", "error", "returned nothing"],
    ["def agent(text): return input()", "error", "EOFError"],
    ["def other(): pass", "stop", "it has: other"],
    ["def agent(:", "stop", "SyntaxError"],
    ["import timbal", "stop", "-m pip install timbal"],
  ])("%j is an %s with its cause", async (source, remedy, cause) => {
    expect(await failure(answer(source, ""))).toMatchObject({ remedy, message: expect.stringContaining(cause) });
  });

  test("may live in a package, beside a file named like a standard module", async () => {
    const files = {
      "app/__init__.py": "",
      "app/word.py": "WORD = 'a'",
      "app/main.py": "from .word import WORD\nagent = lambda text: WORD",
      "inspect.py": "1 / 0",
    };
    expect(
      (await (await targetIn(project(files), { python: "app/main.py::agent" }, bare.env)).call(request(""))).text,
    ).toBe("a");
  });

  test("runs in the project's virtualenv, and names the cure when there is no Python", async () => {
    const dir = project({
      "src/a.py": "import importlib.util\ndef agent(text): return bool(importlib.util.find_spec('timbal'))",
    });
    const spec = { python: "src/a.py::agent" };
    expect((await targetIn(dir, spec, { PATH: dir })).problems.join()).toContain("Python was not found; install it");
    symlinkSync(timbal.dir, join(dir, ".venv"));
    expect((await (await targetIn(dir, spec)).call(request(""))).output).toBe(true);
  });
});

describe("a Timbal runnable", () => {
  const PRELUDE = `
from pydantic import BaseModel
from timbal import Agent, Tool, Workflow
from timbal.core.test_model import TestModel
from timbal.types.content import ToolUseContent
from timbal.types.message import Message
def calls(*pairs):
    content = [ToolUseContent(id=f"c{at}", name=name, input=args) for at, (name, args) in enumerate(pairs)]
    return Message(role="assistant", content=content, stop_reason="tool_use")
class Price(BaseModel):
    amount: float
def price(item: str) -> Price:
    return Price(amount=2)
`;
  const runnable = (source) => python(PRELUDE + source, timbal.env);

  test("gives its whole trace, and starts each case afresh", async () => {
    const target = await runnable(`
helper = Agent(name="helper", model=TestModel(responses=["helped"]))
script = [calls(("price", {"item": "tea"}), ("helper", {"prompt": "go"})), "Two coins."]
agent = Agent(name="shop", model=TestModel(responses=script), tools=[price, helper])`);
    const reply = await target.call(request("How much?", {}, { system: "Be brief." }));
    expect(reply).toMatchObject({
      text: "Two coins.",
      flaw: undefined,
      root: { name: "shop", kind: "agent", output: "Two coins." },
    });
    expect(reply.tool_calls).toEqual([
      { name: "price", args: { item: "tea" }, id: "c0" },
      { name: "helper", args: { prompt: "go" }, id: "c1" },
    ]);
    const paths = reply.trace.map(({ name, parent }) =>
      parent === undefined ? name : `${reply.trace[parent].name}.${name}`,
    );
    expect(paths).toEqual(["llm", "price", "helper", "helper.llm", "llm"]);
    expect(reply.trace[0]).toMatchObject({
      input: { system_prompt: "Be brief.", messages: [{ role: "user", text: "How much?" }] },
      output: "",
    });
    expect(reply.trace[1]).toMatchObject({
      output: { amount: 2 },
      metadata: { python_types: { output: "model", "output.amount": "float" } },
    });
    expect(reply.usage).toMatchObject({
      "price:requests": 1,
      output_tokens: reply.usage["test/model:output_text_tokens"],
    });
    expect(reply.usage.input_tokens).toBeGreaterThan(0);
    const again = await target.call(request([{ role: "user", content: "Again" }]));
    expect(again.trace[0].input.messages).toHaveLength(1);
  });

  test("running out of steps is a flaw, whatever the text says", async () => {
    const target = await runnable(
      `agent = Agent(name="a", max_iter=1, tools=[price], model=TestModel(responses=[calls(("price", {"item": "x"})), "right"]))`,
    );
    expect(await target.call(request("go"))).toMatchObject({ text: "right", flaw: "step_limit" });
  });

  test("a crash is an error with its cause", async () => {
    const target = await runnable("def divide(by: int): return 6 / by\nagent = Tool(handler=divide)");
    expect(await target.call(request("", { params: { by: 3 } }))).toMatchObject({ text: "2", output: 2 });
    expect(await failure(target.call(request("", { params: { by: 0 } })))).toMatchObject({
      remedy: "error",
      message: "divide raised ZeroDivisionError: division by zero",
    });
  });

  test("a workflow's children are its steps", async () => {
    const reply = await (
      await runnable(`agent = Workflow(name="flow").step(price)`)
    ).call(request("", { params: { item: "tea" } }));
    expect(reply).toMatchObject({ output: { amount: 2 }, trace: [{ name: "price", kind: "step" }] });
  });
});

test("the agents example runs in Python", () => expectExampleToRun("python"));
