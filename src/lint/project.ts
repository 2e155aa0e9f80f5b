import { readdirSync } from "node:fs";
import { join } from "node:path";
import { displayPath, kindAt } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { core } from "./core.ts";
import { compareVersions, VERSION } from "./releases.ts";

export const NAME = /^[a-z][a-z\d]*(?:-[a-z\d]+)*$/;
export const NAME_RULE = "use lower-case letters and digits, in words joined by hyphens";
export const TARGET = /^(?:default|(?!default\/)[a-z\d_-][a-z\d_.-]*\/[^/\\.][^/\\]*)$/;

/** The highest version in one target folder of a project's rules/. */
export interface ProjectFile {
  /** The rule's id, which for a core rule is its first; or `<category>/examples` or `/guidance`. */
  id: string;
  target: string;
  version: string;
  path: string;
  cases?: string;
}

export const isRule = ({ id }: { id: string }): boolean => !/\/(?:examples|guidance)$/.test(id);

/** Every file and empty folder, as its parts. */
function walk(folder: string, parts: string[] = []): { parts: string[]; file: boolean }[] {
  const names = readdirSync(folder).filter((name) => !(parts.length < 2 ? /^[._]/ : /^\./).test(name));
  const found = names.sort().flatMap((name) => {
    const path = join(folder, name);
    if (kindAt(path) !== "folder") return [{ parts: [...parts, name], file: true }];
    return parts.length < 5 ? walk(path, [...parts, name]) : [];
  });
  return found.length ? found : [{ parts, file: false }];
}

/** Lists a rules/ folder, checking its layout but reading no file. */
export function scanProject(folder: string | undefined): ProjectFile[] {
  if (!folder || kindAt(folder) !== "folder") return [];
  const entries = walk(folder);
  const tomls = entries.filter(
    ({ parts, file }) => file && /\.toml$|^[\d.]+(?:cases\.)?toml\.txt$/i.test(parts.at(-1)!),
  );
  // Other tools keep a rules/ folder too.
  if (!tomls.length && entries.some(({ file }) => file)) return [];

  const problems = new Set<string>();
  const refuse = (parts: string[], why: string): unknown =>
    problems.add(`${displayPath(join(folder, ...parts))}: ${why}`);
  const filled = new Set(tomls.map(({ parts }) => parts.slice(0, 2).join("/")));
  for (const { parts, file } of entries) {
    if (parts.length >= (file ? 3 : 2) && !filled.has(parts.slice(0, 2).join("/"))) {
      refuse(parts.slice(0, 2), "a rule folder with no rule file; add default/1.0.0.toml, or remove the folder");
    }
  }

  const files = new Map<string, ProjectFile & { typed: string }>();
  for (const { parts } of tomls) {
    const [typed, target] = [parts.slice(0, 2).join("/"), parts.slice(2, -1).join("/")];
    const version = parts.at(-1)!.replace(/(?:\.cases)?\.toml$/, "");
    const [path, cases] = ["toml", "cases.toml"].map((ending) => join(folder, typed, target, `${version}.${ending}`));
    const id = core.rules.find((rule) => rule.later_id === typed)?.id ?? typed;
    const rival = files.get(`${id}/${target}`);
    if (!TARGET.test(target)) {
      refuse(
        parts,
        "not in a target folder; move it to CATEGORY/NAME/default/, or to CATEGORY/NAME/PROVIDER/MODEL/ with the provider in lower case",
      );
    } else if (!NAME.test(parts[1]!)) refuse(parts.slice(0, 2), `not a rule's name; ${NAME_RULE}`);
    else if (!VERSION.test(version)) refuse(parts, "not named for a version; name it X.Y.Z.toml, such as 1.0.0.toml");
    else if (!kindAt(path!)) refuse(parts, `cases with no rule file; add ${version}.toml beside them`);
    else if (rival && rival.typed !== typed) {
      refuse(parts.slice(0, -1), `${rival.typed} is the same rule and has a ${target} folder too; keep one`);
    } else if (!rival || compareVersions(version, rival.version) > 0) {
      files.set(`${id}/${target}`, { id, typed, target, version, path: path!, cases: kindAt(cases!) && cases });
    }
  }
  if (problems.size) throw new SpecError([...problems]);
  return [...files.values()];
}
