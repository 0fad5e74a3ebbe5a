import { conversationOf, usualTemplate } from '../../data/judge-prompt.js';
import { taskOf } from '../../data/mix.js';
import type { Problem, StandIn } from '../../data/types.js';
import { afterCue, spokenPart } from '../../grade/judge-verdicts.js';
import { definePart, Options } from '../define.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import type { Question, Reply } from '../shared/judge/question.js';
import { requireRollouts } from '../shared/preflight.js';
import { cueOption, findCue } from '../shared/rewards/forced-answer.js';
import { missing } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { answerStart } from '../shared/steps/reasoning.js';

const REQUEST =
  'The final answer has been removed from this reasoning. Going by the reasoning, what is it? End with a line of ' +
  '"Answer:" and that answer alone, or the word none if you cannot tell.';

/** Without every sentence that declares an answer, and without reasoning tags. */
function bareReasoning(text: string, cue: string): string {
  const reasoning = text.slice(0, answerStart(text, cue)).replace(/<\/?think>/g, '');
  const sentences = reasoning.split(/(?<=\n|[.!?] )/);
  return sentences
    .filter((sentence) => !findCue(sentence, cue))
    .join('')
    .trim();
}

/** With the question, and without it. */
function questionsOf(problem: Problem, reasoning: string): Question[] {
  const saying = (seesQuestion: boolean) => (standIn: StandIn) => {
    const answer = standIn.conclusion({ problem, text: reasoning }, seesQuestion);
    return answer && `Answer: ${answer}`;
  };
  return [
    {
      template: usualTemplate(['question', 'reasoning'], REQUEST),
      material: { question: conversationOf(problem), reasoning },
      standIn: saying(true),
    },
    { template: usualTemplate(['reasoning'], REQUEST), material: { reasoning }, standIn: saying(false) },
  ];
}

function answerIn(completion: Reply): string | undefined {
  return afterCue(spokenPart(completion), 'answer')?.replace(/[\s*.]+$/, '') || undefined;
}

export default definePart({
  seam: 'reward',
  type: 'sufficiency',
  summary:
    'Whether the reasoning stands on its own: a judge reads it without its final answer, once with the question and ' +
    'once without. The gold answer plays no part. Only in training.',
  formula:
    "1 if the judge's two answers agree; 0 if they differ or there is no reasoning; missing if one is unreadable",
  source: 'Outcome Rewards Do Not Guarantee Verifiable or Causally Important Reasoning (2026)',
  options: Options({ ...judgeOptions, cue: cueOption }),
  onHeldOut: false,
  async create(settings, partContext) {
    const { name } = partContext;
    const judge = await Judge.open(settings, partContext);
    const { gradeMath } = await import('../../grade/math.js');
    const agree = (first: string, second: string): boolean =>
      first.toLowerCase() === second.toLowerCase() || gradeMath(`\\boxed{${first}}`, second, 'strict').correct;
    return {
      models: judge.models,
      deferred: true,
      preflight(setting) {
        requireRollouts(setting, `the reward "${name}"`);
        judge.preflight(setting);
      },
      async score(completions, context) {
        const { rollouts, task } = inTraining(name, completions, context);
        const questions = rollouts.map(({ text, problem }) => {
          const reasoning = bareReasoning(text, settings.cue ?? taskOf(task, problem).answerCue);
          return reasoning ? questionsOf(problem, reasoning) : [];
        });
        const answers = await judge.ask(questions.flat(), context, (completion) => Boolean(answerIn(completion)));
        return questions.map(({ length }) => {
          if (length === 0) return { value: 0, reason: 'no reasoning' };
          const pair = answers.splice(0, length);
          const failed = pair.find((answer) => 'failure' in answer);
          if (failed) return missing(failed.failure);
          const [informed, blind] = (pair as Reply[]).map(answerIn);
          judge.count('unreadable', Number(!informed) + Number(!blind), context);
          if (!informed || !blind) return missing("the judge's answer cannot be read");
          const value = Number(!/^none$/i.test(blind) && agree(informed, blind));
          return { value, extracted: blind, reason: `${informed} with the question, and ${blind} without` };
        });
      },
    };
  },
});
