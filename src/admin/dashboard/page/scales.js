// Round values for a chart's axes.

const TIME_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1800];

/** From 0 to a round number that is at least `highest`, in at most `most` steps. */
export function valueTicks(highest, most) {
  const least = (highest || 1) / most;
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((factor) => factor * magnitude).find((each) => each >= least);
  return Array.from({ length: Math.ceil((highest || 1) / step) + 1 }, (_, index) => index * step);
}

/** About `most` round times between two, in Unix seconds. */
export function timeTicks(from, to, most) {
  const step = TIME_STEPS.find((each) => (to - from) / each <= most) ?? TIME_STEPS.at(-1);
  const first = Math.ceil(from / step) * step;
  const times = Array.from({ length: Math.floor((to - first) / step) + 1 }, (_, index) => first + index * step);
  return { times, hasSeconds: step < 60 };
}
