import { cached } from "../../lib/collections.ts";

/** The least value in a range for which a test holds, given that it holds for all greater ones; else the range's top. */
export function leastWhere(holds: (value: number) => boolean, low: number, high: number): number {
  for (let step = 0; step < 50; step++) {
    const middle = (low + high) / 2;
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}

const known = new Map<number, number>();

/** The z that a normal variable exceeds, either way, with chance `alpha`: 1.96 for 0.05. */
export function criticalZ(alpha: number): number {
  return cached(known, alpha, () => leastWhere((bound) => 1 - within(bound) <= alpha, 0, 8));
}

/** The chance that a standard normal variable lies within z of 0, by a series whose terms are all positive. */
function within(z: number): number {
  let sum = 0;
  for (let term = z, odd = 3; sum + term > sum; term *= (z * z) / odd, odd += 2) sum += term;
  return sum * Math.exp((-z * z) / 2) * Math.sqrt(2 / Math.PI);
}
