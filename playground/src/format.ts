export const formatCount = (count: number): string => count.toLocaleString("en");

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatDuration = (milliseconds: number): string =>
  milliseconds < 1000 ? `${Math.round(milliseconds)}\u00a0ms` : `${(milliseconds / 1000).toFixed(1)}\u00a0s`;

/** `value`, to the digit that shows `spread` with two significant figures. */
export function formatEstimate(value: number, spread: number): string {
  if (Number.isNaN(value)) return "–";
  if (!(spread > 0 && Number.isFinite(spread))) return String(Number(value.toPrecision(7)));
  const decimals = 1 - Math.floor(Math.log10(spread));
  if (decimals <= 6 && decimals >= -6) return value.toFixed(Math.max(decimals, 0)).replace(/^-(?=[0.]+$)/, "");
  const figures = value === 0 ? 0 : Math.floor(Math.log10(Math.abs(value))) + decimals;
  return value.toExponential(Math.min(Math.max(figures, 1), 15));
}
