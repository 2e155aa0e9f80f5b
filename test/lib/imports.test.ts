import { expect, test } from "bun:test";
import { join, relative } from "node:path";
import { withImports } from "../../src/lib/imports.ts";
import { project } from "../support/cli.ts";

test("a Python program's own files are found through its imports, and no others", () => {
  const own = {
    "agent.py": "import os, tools as t\nfrom shop import orders\ndef later():\n    import lazy",
    "lazy.py": "",
    "shop/__init__.py": "",
    "shop/orders.py": "from . import prices\nfrom ..top import x",
    "shop/prices.py": "import rates",
    "rates.py": "",
    "tools.py": "",
    "top.py": "",
  };
  const dir = project({ ...own, "unused.py": "", "shop/unused.py": "" });
  const found = withImports([join(dir, "agent.py")]).map((file) => relative(dir, file).replaceAll("\\", "/"));
  expect(found.sort()).toEqual(Object.keys(own).sort());
});
