import { conversationOf, defuse, usualTemplate } from '../../data/judge-prompt.js';
import { taskOf } from '../../data/mix.js';
import { spokenPart } from '../../grade/judge-verdicts.js';
import { Count, definePart, Options, Positive, Type } from '../define.js';
import type { Rollout, SamplingContext } from '../seams.js';
import { successOption } from '../shared/batch/success.js';
import { adopted } from '../shared/generation/reference.js';
import { rewritePrompt } from '../shared/generation/rewrite-prompt.js';
import { generate } from '../shared/generation/sample.js';
import { asSample, attemptsIn, byGroup, nextSamples, rightAndWrong } from '../shared/generation/slots.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import { requireReferences } from '../shared/preflight.js';

const REQUEST = usualTemplate(
  ['question', 'attempt', 'result', 'reference'],
  'The attempt failed. Write brief guidance for another try: a plan, what went wrong, and where to look. Let the ' +
    'reference guide you, but do not copy it.',
);
const GUIDANCE = '{prompt}\nGuidance:\n{hint}';

async function askTeacher(teacher: Judge, failures: readonly Rollout[], context: SamplingContext): Promise<string[]> {
  const questions = failures.map(async ({ text, problem }) => {
    const { check } = taskOf(context.task, problem);
    const verdict = await (check?.later ?? check)?.(text, problem, 'strict', context.signal);
    const [result, reference] = [verdict?.reason ?? 'wrong', problem.completion ?? 'There is none.'];
    return { template: REQUEST, material: { question: conversationOf(problem), attempt: text, result, reference } };
  });
  const answers = await teacher.ask(await Promise.all(questions), context);
  return answers.map((answer) => ('failure' in answer ? '' : spokenPart({ ...answer, cutOff: false }).trim()));
}

export default definePart({
  seam: 'rollout',
  type: 'guided',
  summary:
    'Retries wrong attempts with guidance in the prompt. Each retry joins its group under the plain prompt, and stays ' +
    'out of the metrics. Another prompt sampled it, so it suits a preference or imitation loss. Logs `guided/retries`, ' +
    '`guided/solved`, and `guided/rescued` for groups whose only right rollouts are retries.',
  source: 'Agent-RLVR (Da et al. 2025)',
  options: Options({
    attempts: Count(4, "The most of a group's wrong attempts to retry."),
    teacher: Type.Optional(
      Options(judgeOptions, {
        description:
          "A judge, with the keys of the reward `judge`. It reads the attempt, the checker's verdict and the reference solution.",
      }),
    ),
    hint: Positive(0.5, 'With no `teacher`, the guidance is this much of the reference solution.', 1),
    success_threshold: successOption,
  }),
  async create({ attempts, teacher: asked, hint: shown, success_threshold: threshold }, { seed }) {
    const teacher = asked && (await Judge.open(asked, { name: 'rollout.teacher', seed }));
    const opening = ({ problem: { completion = '' } }: Rollout): string =>
      [...completion].slice(0, Math.ceil(shown * [...completion].length)).join('');
    return {
      models: teacher?.models,
      mostReplies: (group) => group + Math.min(group, attempts),
      preflight: (setting) =>
        teacher ? teacher.preflight(setting) : requireReferences(setting, 'the rollout "guided", with no teacher,'),
      async continue({ slots, rollouts }, context) {
        const { tokenizer, contextLength } = await context.model('policy');
        const tried = attemptsIn(rollouts);
        const { wrong } = await rightAndWrong(tried, threshold, context);
        const failures = byGroup(wrong).flatMap((own) => own.slice(0, attempts));
        const hints = teacher ? await askTeacher(teacher, failures, context) : failures.map(opening);

        const next = nextSamples(rollouts);
        const tries = failures.flatMap((failure, at) => {
          const own = slots.filter(({ group }) => group === failure.group);
          const { problem, group, prefix } = own.find(({ sample }) => sample === failure.sample) ?? own[0]!;
          const template = teacher ? GUIDANCE : taskOf(context.task, problem).hintTemplate;
          const hint = defuse(hints[at]!, [], tokenizer.specialTexts);
          const prompt = rewritePrompt(problem.prompt, template, 'hint', hint);
          const ids = tokenizer.encodePrompt(prompt);
          const added = ids.length - tokenizer.encodePrompt(problem.prompt).length;
          const room = Math.min(context.rollout.max_prompt_tokens, contextLength - (prefix?.tokens.length ?? 0));
          if (!hint || failure.context.length + added >= room) return [];
          const retry = { problem: { ...problem, prompt }, context: ids, group, prefix, parent: failure.sample };
          return { ...asSample(retry, next(group) + failure.sample, seed, context.step), failure };
        });
        const plain = (await generate(tries, context)).map((retry, at) => {
          const { problem, context: ids } = tries[at]!.failure;
          return { ...retry, problem, context: ids };
        });
        const retries = await adopted(plain, 'retry', context);

        const { right: solved } = await rightAndWrong(retries, threshold, context);
        const hopeless = (group: number): boolean => tried.every((one) => one.group !== group || wrong.includes(one));
        context.log('guided/retries', retries.length, 'add');
        context.log('guided/solved', solved.length, 'add');
        context.log('guided/rescued', [...new Set(solved.map(({ group }) => group))].filter(hopeless).length, 'add');
        return retries;
      },
    };
  },
});
