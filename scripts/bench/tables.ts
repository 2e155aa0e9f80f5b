// The figures as Markdown.
import type { Cell, Interface } from "./features.ts";
import type { Row, Sample } from "./measure.ts";

const seconds = (value: number): string =>
  value < 1 ? `${(value * 1000).toFixed(value < 0.01 ? 1 : 0)} ms` : `${value.toFixed(2)} s`;
const figures = (sample: Sample): string[] => [seconds(sample.wall), seconds(sample.cpu), `${sample.mb.toFixed(0)} MB`];
const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
const head = (names: string[]): string => `${line(names)}\n${"|---".repeat(names.length)}|`;

export const ROWS_HEAD: string = head(["Work", "Wall", "CPU", "Peak", "Against (wall, CPU, peak)", "Result", "Goal"]);

export function rowLine({ work, ours, against, note, goal }: Row): string {
  const theirs = against?.sample.capped ? [`more than ${against.sample.wall} s`] : against && figures(against.sample);
  return line([
    work,
    ...(ours ? figures(ours) : ["", "", ""]),
    against ? `${against.name}: ${theirs!.join(", ")}` : "",
    note ?? (ours && against ? `${(ours.wall / against.sample.wall).toFixed(2)}x` : ""),
    goal ? `${goal.text}: ${goal.met ? "met" : "**missed**"}` : "",
  ]);
}

function wallOf(cell?: Cell): string {
  if (!cell) return "";
  return cell.ours ? seconds(cell.ours.wall) : "**failed**";
}

function summaryLine(cells: Cell[], interfaces: Interface[]): string {
  const { feature, size, input } = cells.at(-1)!;
  const at = (wanted: string, via: Interface): Cell | undefined =>
    cells.find((cell) => cell.size === wanted && cell.via === via);
  const floor = at(size, interfaces[0]!)?.against;
  const [steepest] = cells.filter((cell) => cell.growth).sort((a, b) => b.growth! - a.growth!);
  return line([
    `\`${feature}\``,
    wallOf(at("small", interfaces[0]!)),
    input,
    ...interfaces.map((via) => wallOf(cells.findLast((cell) => cell.via === via))),
    floor ? seconds(floor.sample.wall) : "",
    steepest ? `${steepest.growth!.toFixed(1)}x${steepest.goal!.met ? "" : `, **missed** on ${steepest.via}`}` : "",
  ]);
}

/** A line for each feature. */
export function summary(cells: Cell[], interfaces: Interface[]): string {
  const names = interfaces.map((via) => via[0]!.toUpperCase() + via.slice(1));
  const features = [...new Set(cells.map((cell) => cell.feature))].sort();
  return [
    `Wall time on the largest input. Small and Floor go with the ${names[0]} column. Growth is the time over that for a tenth of the input, on the interface where it is highest.\n`,
    head(["Feature", "Small", "Input", ...names, "Floor", "Growth"]),
    ...features.map((name) =>
      summaryLine(
        cells.filter((cell) => cell.feature === name),
        interfaces,
      ),
    ),
  ].join("\n");
}
