import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { requireReferences } from '../shared/preflight.js';
import type { Rollout } from '../seams.js';
import { referenceOption, referenceRollouts } from '../shared/generation/reference.js';
import { sampleRollouts } from '../shared/generation/sample.js';
import { slotsOf } from '../shared/generation/slots.js';

export default definePart({
  seam: 'rollout',
  type: 'groups',
  summary: 'Samples `group` independent replies to each prompt.',
  options: Options({
    greedy: Type.Boolean({
      default: false,
      description: 'Adds a greedy reply to each prompt as a probe: it is scored and stored, but never trained on.',
    }),
    reference: referenceOption,
  }),
  create: ({ greedy, reference }, { seed }) => ({
    singleTurn: reference,
    preflight: (setting) => void (reference && requireReferences(setting, 'rollout.reference')),
    async rollOut(prompts, settings, context) {
      const policy = await context.model('policy');
      const generate = (first: number, count: number, temperature: number): Promise<Rollout[]> => {
        const slots = prompts.flatMap((prompt) => slotsOf(prompt, count, seed, context.step, first));
        return sampleRollouts(policy, slots, { ...settings, temperature }, context);
      };

      const sampled = await generate(0, settings.group, settings.temperature);
      const probes = greedy ? await generate(settings.group, 1, 0) : [];
      const solutions = reference ? await referenceRollouts(prompts, settings.group + 1, settings, context) : [];
      return [...sampled, ...probes.map((rollout) => ({ ...rollout, probe: true })), ...solutions];
    },
  }),
});
