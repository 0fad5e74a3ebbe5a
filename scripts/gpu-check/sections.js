// The untimed sections run side by side, and then each timed one alone. So the default ones take at most 470 s.
export const SECTIONS = {
  kernels: { module: 'tests.js', seconds: 140 },
  sanitizer: { module: 'tests.js', seconds: 140 },
  transformers: { module: 'transformers.js', seconds: 140 },
  resume: { module: 'runs.js', seconds: 140 },
  stages: { module: 'runs.js', seconds: 140 },
  lab: { module: 'runs.js', seconds: 110, timed: true },
  step: { module: 'speed.js', seconds: 70, timed: true },
  'step-1.5b': { module: 'speed.js', seconds: 150, timed: true, optional: true },
  trl: { module: 'speed.js', seconds: 149, timed: true },
};
