// Trains or resumes one run of a sweep, in the process that was started for it.
import { loadRecipe } from '../recipe/load.js';
import { resume, train } from '../train/train.js';
import { Interrupted, messageOf, UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import type { Job, Outcome } from './child.js';
import { fingerprintOf } from './variants.js';

/** Never rejects. */
export async function carryOut(job: Job, supervision: Supervision): Promise<Outcome> {
  const { run, group, request, fingerprint, resumes } = job;
  const options = { ...job.engine, ...supervision };
  try {
    if (!resumes && fingerprintOf(await loadRecipe(request)) !== fingerprint)
      throw new UserError(`${request.recipe} has been edited since the sweep began.`);
    const { status } = await (resumes
      ? resume({ ...options, run })
      : train({ ...options, ...request, name: run, group, expects: job.inputs }));
    return { status, error: null };
  } catch (error) {
    if (error instanceof Interrupted) return { status: 'interrupted', error: null };
    return { status: 'failed', error: messageOf(error) };
  }
}
