import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { definePart, Options, Positive, Share, Type, Whole } from '../define.js';
import { withoutRepeats } from '../live.js';
import { checkTeacherPrompt, teacherPrompt, teacherPromptOptions } from '../shared/losses/teacher-prompt.js';
import { aggregateOption, tokenWeights } from '../shared/losses/tokens.js';
import { divergence } from '../shared/losses/top-divergence.js';
import { requireRollouts, requireTeacher } from '../shared/preflight.js';

const PART = 'the loss "distillation"';

export default definePart({
  seam: 'loss',
  type: 'distillation',
  summary:
    "Moves the policy towards a teacher's distribution at each token of its own rollouts. The teacher may be shown " +
    'more than the policy was. It reads no advantages. Logs `<name>/taught`, the share of rollouts with a teacher.',
  formula:
    'min(r, ratio_cap) * ((1 - mix) KL(p || m) + mix KL(q || m)), where q is the teacher, m = (1 - mix) p + mix q, ' +
    'and r = exp(log p - sampled log p) has no gradient',
  source: 'Reinforcement Learning via Self-Distillation (Hübotter et al. 2026)',
  options: Options({
    weight: Positive(1, 'Its coefficient.'),
    teacher: Type.String({
      default: 'average',
      description: "`average` (a moving average of the policy's weights), `policy`, `reference` or an earlier stage.",
    }),
    rate: Share(0.05, 'How far `average` moves to the policy after each step.'),
    top: Whole(
      100,
      "Compares the policy's this many most probable ids, and the rest as one. 0 compares only the sampled token, " +
        'by (log p - log q)^2 / 2, whose gradient estimates that of KL(p || q).',
    ),
    mix: Share(0.5, '0.5 is the Jensen-Shannon divergence. 0 stands for KL(q || p), and 1 for KL(p || q).'),
    ratio_cap: Type.Number({ minimum: 1, default: 2, description: 'The largest importance weight.' }),
    ...teacherPromptOptions,
    aggregate: aggregateOption,
  }),
  blind: ({ teacher, solution }) =>
    ['average', 'policy', 'reference'].includes(teacher) && solution === 'sibling'
      ? { feedback: undefined }
      : undefined,
  create(options, partContext) {
    const { name } = partContext;
    const warn = withoutRepeats((message) => partContext.warn(message));
    const { weight, teacher: source, rate, top, mix, ratio_cap: cap, aggregate } = options;
    const teacherName = source === 'average' ? `${name}-teacher` : source;
    return {
      scope: 'sequence',
      reads: [
        ...(options.solution === 'sibling' ? (['outcome'] as const) : []),
        ...(options.feedback === undefined ? [] : (['outcome', `score:${options.feedback}`] as const)),
      ],
      readout: { alternatives: top },
      learners: source === 'average' ? { [teacherName]: { optimised: false } } : {},
      models: source === 'average' || source === 'policy' ? [] : [source],
      preflight(setting) {
        requireRollouts(setting, PART);
        requireTeacher(setting, source, ['average', 'policy', 'reference']);
        if (source === 'policy' && options.solution === 'none' && options.feedback === undefined)
          throw new UserError('the policy can teach itself only when it is shown a solution or feedback.');
        checkTeacherPrompt(options, setting, PART);
      },

      async prepare(examples, context) {
        const { current, task, temperature } = context;
        const teacher = await context.model(teacherName);
        const rollouts = examples.map(({ rollout }) => rollout!);
        const groups = groupBy(rollouts, ({ group }) => group);
        const lessons = examples.flatMap(({ rollout, group, tokens }, index) => {
          const prompt = teacherPrompt(rollout!, groups.get(group)!, task, options, teacher.tokenizer);
          const shown = prompt === undefined ? undefined : teacher.tokenizer.encodePrompt(prompt);
          if (!shown) return [];
          if (shown.length + tokens.length <= teacher.contextLength)
            return { index, context: shown, tokens, alternatives: current![index]!.alternativeIds };
          warn(`Some rollouts overrun the teacher's context, and are left out: see ${name}/taught.`);
          return [];
        });
        const width = lessons[0]?.alternatives ? lessons[0].alternatives.length / lessons[0].tokens.length : 0;
        const targets = await teacher.score(lessons, { temperature, alternatives: width });
        const weights = tokenWeights(
          lessons.map(({ index }) => examples[index]!),
          aggregate,
          weight,
          context.maxTokens,
        );
        const taught = new Map(
          lessons.map(({ index }, at) => {
            const [now, sampled] = [current![index]!.logProbs, examples[index]!.rollout!.logProbs];
            const own = weights[at]!.map(
              (share, token) => share * Math.min(cap, Math.exp(now[token]! - sampled[token]!)),
            );
            return [index, { target: targets[at]!, weights: own }];
          }),
        );

        const rowOf = (values: Float32Array | undefined, row: number): Float32Array =>
          values!.subarray(row * width, row * width + Math.min(top, width));
        return {
          touches: (index) => taught.has(index),
          objective: ({ sequence, token }, outputs, gradients) =>
            sequence.reduce((loss, index, at) => {
              const [lesson, position] = [taught.get(index), token[at]!];
              const share = lesson?.weights[position];
              if (!share) return loss;
              if (top === 0) {
                const gap = outputs.logProbs[at]! - lesson.target.logProbs[position]!;
                gradients.logProbs[at]! += share * gap;
                return loss + (share * gap ** 2) / 2;
              }
              const [own, target] = [
                rowOf(outputs.alternativeLogProbs, at),
                rowOf(lesson.target.alternativeLogProbs, position),
              ];
              return loss + divergence(own, target, mix, share, rowOf(gradients.alternativeLogProbs, at));
            }, 0),
          metrics: () => ({ [`${name}/taught`]: taught.size / examples.length }),
        };
      },

      async learn(_lesson, context) {
        if (source === 'average') await (await context.model(teacherName)).blend(await context.model('policy'), rate);
      },
    };
  },
});
