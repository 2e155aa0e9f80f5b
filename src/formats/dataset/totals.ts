// A row of totals under a sheet's data is no case.
import { lazyList } from "../../lib/list.ts";
import { isBlank, looseName } from "./columns.ts";

const LABEL =
  /^((grand|sub)[ -]?)?(total[es]?|totaal|sum|summe|somme|suma|gesamt(summe)?|ergebnis|count|average|mean|合[計计]|总计|итого)( (rows|cases|count|amount))? ?:?( ?\(?\d+( \p{L}+)?\)?)?$/u;
/** Labels of figures that are no sums, so that adding up is chance and shows nothing. */
const NO_SUM = /^(count|average|mean)/;
/** A number with any sign, currency or unit; a dash; or a formula that was saved as text. */
const FIGURE = /^[-+(\p{Sc} ]*(\d[\d.,'\s]*[%)\p{Sc}]?( ?\p{L}+)?)?$|^=\w+\(/u;

const firstOf = (cells: string[]): string => looseName(cells.find((cell) => !isBlank(cell)) ?? "");
const wordsIn = (cells: string[]): number => cells.filter((cell) => !FIGURE.test(cell.trim())).length;
const numberIn = (cell = ""): number => Number(cell.replace(/[,\s\p{Sc}]/gu, ""));

/** Whether a row has figures, and each is the sum of two or more above it. One alone could be chance, as 1, 2, 3 is. */
function addsUp(cells: string[], above: string[][]): boolean {
  const figures = [...cells.map(numberIn).entries()].filter(([, figure]) => figure);
  const isSum = ([column, figure]: [number, number]): boolean => {
    let [terms, total] = [0, 0];
    for (const row of above) {
      const term = numberIn(row[column]);
      if (term) [terms, total] = [terms + 1, total + term];
    }
    return terms > 1 && Math.abs(total - figure) < 0.005;
  };
  return figures.length > 0 && figures.every(isSum);
}

/**
 * The rows of totals in a grid, by index. One that is `sure` works out the rows above it, as its formulas or its
 * figures show. Any other only looks so, and may be a case. `summing` holds the rows that have such formulas.
 */
export function findTotals(
  grid: string[][],
  start: number,
  summing = new Set<number>(),
): Map<number, { sure: boolean }> {
  const totals = new Map<number, { sure: boolean }>();
  let end = grid.length;
  // A sheet has a few such rows at most, and a case above them.
  for (; end > start + 1 && totals.size < 10; end--) {
    const cells = grid[end - 1]!;
    const sums = summing.has(end - 1);
    if (!sums && cells.every(isBlank)) continue;
    const [label, words] = [firstOf(cells), wordsIn(cells)];
    const labelled = words === 1 && LABEL.test(label);
    if (!sums && !labelled) break;
    const above = lazyList(end - 1 - start, (at) => grid[start + at]!);
    // Where other rows start with `sum` or `count` too, it is the name of a task.
    if (!sums && !label.includes("total") && above.some((row) => firstOf(row) === label)) break;
    totals.set(end - 1, { sure: sums ? labelled || !words : !NO_SUM.test(label) && addsUp(cells, above) });
  }
  // Notes may stand below the totals.
  for (const at of summing)
    if (at >= start && at < end && LABEL.test(firstOf(grid[at]!))) totals.set(at, { sure: false });
  // A grand total may have one above it for each group.
  for (let at = start; totals.size && at < end; at++)
    if (wordsIn(grid[at]!) === 1 && /(^| |sub)total:?$/.test(firstOf(grid[at]!))) totals.set(at, { sure: false });
  return totals;
}

/** Whether a formula adds up a column from the first row of data down. A range such as `A$2:A9` is a running count. */
export function sumsColumn(formula: string, firstRow: number, row: number): boolean {
  const [, given] = /^=?(?:SUM|SUBTOTAL|COUNTA?|AVERAGE)\((?:\d+,)?([^(),]+)\)$/i.exec(formula) ?? [];
  if (!given) return false;
  if (/^\w*\[[^@#[\]]+\]$/.test(given)) return /SUBTOTAL/i.test(formula);
  const [, , startFixed, start, endFixed, end] = /^\$?([A-Z]+)(\$?)(\d+):\$?\1(\$?)(\d+)$/i.exec(given) ?? [];
  return startFixed === endFixed && Number(start) <= firstRow && Number(end) >= firstRow && Number(end) < row;
}
