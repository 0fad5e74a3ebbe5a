import { UserError } from '../../util/errors.js';
import { clamp } from '../../util/numbers.js';
import { Choice, definePart, Options, Share, Type } from '../define.js';
import { progressOf } from '../shared/progress.js';

export default definePart({
  seam: 'controller',
  type: 'schedule',
  summary:
    'Moves a number from one value to another as the stage goes on. It is the default, so `{from: 1, to: 0}` will do.',
  options: Options({
    from: Type.Number({ description: 'The value until `start`.' }),
    to: Type.Number({ description: 'The value from `end` on.' }),
    shape: Choice(['linear', 'cosine', 'exponential'], { default: 'linear', description: 'The way between them.' }),
    start: Share(0, "When it starts to move, as a share of the stage's steps."),
    end: Share(1, 'When it arrives. Equal to `start`, it switches at once.'),
  }),
  blind: true,
  create({ from, to, shape, start, end }) {
    if (start > end) throw new UserError("a schedule's start is after its end.");
    if (shape === 'exponential' && !(from * to > 0))
      throw new UserError('an exponential schedule can neither reach 0 nor cross it.');
    const [low, high] = [Math.min(from, to), Math.max(from, to)];
    return {
      range: [low, high],
      value(step, totalSteps) {
        const progress = progressOf(step, totalSteps);
        const along = progress >= end ? 1 : progress <= start ? 0 : (progress - start) / (end - start);
        const eased = shape === 'cosine' ? (1 - Math.cos(Math.PI * along)) / 2 : along;
        const value = shape === 'exponential' ? from * (to / from) ** along : from * (1 - eased) + to * eased;
        return clamp(value, low, high);
      },
    };
  },
});
