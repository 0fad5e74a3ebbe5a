import { definePart, Options } from '../define.js';

export default definePart({
  seam: 'reward',
  type: 'formula',
  summary: "Scores a rollout by its `formula` alone, from other rewards' scores and facts such as `tokens`.",
  options: Options({}),
  // The mixture computes it, once the other rewards have scored.
  create: () => ({ writes: [], score: (completions) => completions.map(() => null) }),
});
