import { root } from "../../src/cli/root.ts";

/** Every command that runs, with the words that name it, such as `rules list`. */
export async function leafCommands(command = root, path = []) {
  if (!command.subCommands) return [[path.join(" "), command]];
  const below = Object.entries(command.subCommands).map(async ([name, load]) =>
    leafCommands(await load(), [...path, name]),
  );
  return (await Promise.all(below)).flat();
}
