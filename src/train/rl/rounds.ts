// Iterated training: sample with one model, train on that, and again. A round is streamed over several steps, which are
// stored, shown and checkpointed like any others, while a copy of the policy stands still and does the sampling.
import type { Learner, Lesson, Part, StepContext } from '../../parts/seams.js';
import { ROUND_MODEL } from '../../parts/shared/round.js';
import type { RlStage } from '../../recipe/schema.js';

export class Rounds implements Part {
  state = { number: 1, firstStep: 1 };
  readonly learners: Record<string, Learner> = { [ROUND_MODEL]: { optimised: false } };

  constructor(private readonly updates: RlStage['updates']) {}

  /** In `sampling`, which is for choosing, sampling, scoring and filtering, the copy answers to the name `policy`. */
  enter(context: StepContext): { sampling: StepContext; training: StepContext } {
    context.log('round', this.state.number);
    const training = { ...context, round: { firstStep: this.state.firstStep, steps: this.updates.round! } };
    const model: StepContext['model'] = (name) => context.model(name === 'policy' ? ROUND_MODEL : name);
    return { training, sampling: { ...training, model } };
  }

  async learn(_lesson: Lesson, context: StepContext): Promise<void> {
    const { number, firstStep } = this.state;
    if (context.step + 1 - firstStep < this.updates.round!) return;
    await (await context.model(ROUND_MODEL)).blend(await context.model('policy'), 1);
    this.state = { number: number + 1, firstStep: context.step + 1 };
  }
}
