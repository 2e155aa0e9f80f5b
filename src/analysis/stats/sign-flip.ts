/** Chances of the whole numbers from `start` up. */
interface Spread {
  start: number;
  chances: Float64Array;
}

/** With steps of several sizes, chances under this are dropped for speed, and p-values stop at 1e-30. */
const NEGLIGIBLE = 1e-42;

/**
 * The exact two-sided p-value of whole-number differences: the share of all ways of signing them whose sum is at least
 * as far from 0. Steps of one size add up to a binomial, so the work is one convolution per size, not per case.
 */
export function signFlipTest(steps: Iterable<number>): number {
  const sizes = new Map<number, number>();
  let [up, down] = [0, 0];
  for (const step of steps) {
    if (step === 0) continue;
    sizes.set(Math.abs(step), (sizes.get(Math.abs(step)) ?? 0) + 1);
    if (step > 0) up += step;
    else down -= step;
  }
  if (up === down) return 1;
  const [least, floor] = sizes.size > 1 ? [NEGLIGIBLE, 1e-30] : [1e-307, 1e-300];
  let sum: Spread = { start: 0, chances: Float64Array.of(1) };
  for (const [size, times] of [...sizes].sort((a, b) => a[0] - b[0]))
    sum = trim(convolve(sum, trim(heads(times), least), size), least);
  let tail = 0;
  for (const chance of sum.chances.subarray(0, Math.max(0, Math.min(up, down) - sum.start + 1))) tail += chance;
  // The last digits are rounding noise, which would show as 0.031249999999999997.
  return Math.min(1, Math.max(floor, Number((2 * tail).toPrecision(12))));
}

/** Heads in fair tosses, worked outward from the middle, as 2^-tosses would underflow. */
function heads(tosses: number): Spread {
  const chances = new Float64Array(tosses + 1);
  for (let at = tosses >> 1, weight = 1; at >= 0 && weight > 1e-307; weight *= at / (tosses - at + 1), at--)
    chances[at] = chances[tosses - at] = weight;
  const total = chances.reduce((sum, weight) => sum + weight, 0);
  return { start: 0, chances: chances.map((weight) => weight / total) };
}

/** The spread of `a + size * b`. */
function convolve(a: Spread, b: Spread, size: number): Spread {
  const from = a.chances;
  const chances = new Float64Array(from.length + (b.chances.length - 1) * size);
  b.chances.forEach((chance, count) => {
    for (let at = 0, to = count * size; at < from.length; at++, to++) chances[to]! += from[at]! * chance;
  });
  return { start: a.start + b.start * size, chances };
}

/** Drops both tails, which are mirror images. */
function trim({ start, chances }: Spread, least: number): Spread {
  const cut = chances.findIndex((chance) => chance >= least);
  return { start: start + cut, chances: chances.subarray(cut, chances.length - cut) };
}
