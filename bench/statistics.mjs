/**
 * The smallest of `values` that is not below that share of them.
 * @param {number[]} values
 * @param {number} share
 */
export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * share) - 1)];

/** @param {number[]} values */
export const median = (values) => percentile(values, 0.5);

/** Three significant digits, or all before the point. @param {number} value */
export const rounded = (value) =>
  value.toLocaleString("en", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** How many milliseconds `action` takes. @param {() => Promise<unknown>} action */
export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}
