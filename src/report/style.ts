import { clip, collapse, percent, printable, quote, thousands } from "../lib/text.ts";

/** How a terminal report may look. */
export interface Style {
  colour: boolean;
  /** Columns; Infinity for a pipe or a file. */
  width: number;
  /** Lists every case of a comparison, in place of the first few. */
  all?: boolean;
}

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export function paint(style: Style, tone: keyof typeof CODES, text: string): string {
  return style.colour ? `\x1b[${CODES[tone]}m${text}\x1b[0m` : text;
}

export const TONES = { pass: "green", fail: "red", error: "yellow" } as const;

export function range([low, high]: [number, number]): string {
  return `${percent(low)}-${percent(high)}`;
}

/** Dollars, to two digits that mean something. An unknown cost is never shown as zero. */
export function dollars(cost: number | null | undefined): string {
  if (cost === null || cost === undefined) return "unknown";
  return `$${cost.toFixed(cost > 0 && cost < 0.1 ? Math.min(8, 1 - Math.floor(Math.log10(cost))) : 2)}`;
}

export function millis(ms: number): string {
  return `${ms < 10 ? ms.toFixed(1) : thousands(ms)} ms`;
}

/** The start of a reply or an input, quoted on one line. */
export const glimpse = (text: string): string => quote(clip(collapse(text), 100));

/** `===== text =====` */
export function banner(text: string, mark: string, width: number): string {
  const room = Math.max(2, width - text.length - 2);
  return `${mark.repeat(room >> 1)} ${text} ${mark.repeat(room - (room >> 1))}`;
}

/** Lines indented under a title; nothing where there are none. */
export function section(title: string, lines: string[]): string[] {
  return lines.length ? [title, ...lines.map((line) => `  ${line}`)] : [];
}

/** Rows as aligned lines of safe text. With `numbers`, all columns but the first align to the right. */
export function columns(rows: string[][], { numbers = false } = {}): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells)
    for (const [at, cell] of row.entries()) widths[at] = Math.min(48, Math.max(widths[at] ?? 0, cell.length));
  const pad = (cell: string, at: number): string =>
    numbers && at > 0 ? cell.padStart(widths[at]!) : cell.padEnd(widths[at]!);
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}
