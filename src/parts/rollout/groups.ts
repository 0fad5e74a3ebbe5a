import { Random } from '../../util/random.js';
import { definePart, Options, Type } from '../define.js';
import { effortOption, withEffort } from '../shared/generation/effort.js';
import { referenceOption, referenceRollouts } from '../shared/generation/reference.js';
import { generate } from '../shared/generation/sample.js';
import { asSample, byGroup, DECISIONS, nextSamples, roleOf } from '../shared/generation/slots.js';
import { requirePlaceholders, requireReferences } from '../shared/preflight.js';

export default definePart({
  seam: 'rollout',
  type: 'groups',
  summary:
    'Leaves each prompt its `group` independent completions. Its options go with any other step, and may be written ' +
    'in `rollout` beside that one.',
  options: Options({
    greedy: Type.Boolean({
      default: false,
      description: 'Adds a greedy completion to each prompt as a probe: it is scored and stored, but never trained on.',
    }),
    reference: referenceOption,
    effort: Type.Optional(effortOption),
  }),
  blind: ({ reference }) => (reference ? { reference: undefined } : {}),
  create: ({ greedy, reference, effort }, { seed }) => ({
    singleTurn: reference,
    writes: greedy ? ['update', 'probes'] : undefined,
    decides: [...(greedy ? [DECISIONS.probes] : []), ...(reference ? [DECISIONS.reference] : [])],
    traits: effort ? ['adds-columns'] : [],
    preflight(setting) {
      requirePlaceholders(effort?.template, ['prompt', 'percent'], 'rollout.effort.template');
      if (reference) requireReferences(setting, 'rollout.reference');
    },
    pose: (problem, group, { step }) =>
      effort ? withEffort(problem, effort, new Random(seed, 'effort', step, group)) : problem,
    continue:
      !greedy && !reference
        ? undefined
        : async ({ prompts, slots, rollouts }, context) => {
            const next = nextSamples(rollouts);
            const probes = (greedy ? byGroup(slots) : []).map(([first]) =>
              asSample({ ...first!, role: roleOf('probe') }, next(first!.group), seed, context.step),
            );
            return [
              ...(await generate(probes, { ...context, rollout: { ...context.rollout, temperature: 0 } })),
              ...(reference ? await referenceRollouts(prompts, (group) => next(group) + 1, context) : []),
            ];
          },
  }),
});
