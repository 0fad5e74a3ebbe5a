// Whether a stage's tools and calls are left to the model's chat template, or written out.
import { asksNatively, checksCalls, withNativeCalls, withNativePrompts } from '../data/calls.js';
import { sourcesOf } from '../data/spec.js';
import type { Stage } from '../recipe/schema.js';
import type { StageData } from './held-out.js';

/**
 * The data of each stage in its form. Where that is native by default, it is written into the stage, so that every later
 * evaluation asks as the model was taught. A run that `resumes` keeps the benches that it began with.
 */
export function inCallForms(stages: readonly Stage[], data: readonly StageData[], resumes: boolean) {
  // A warm start teaches calls in the form that its `rl` stage asks for.
  const isAskedWritten = stages.some(
    ({ type, dataset }, at) => type === 'rl' && checksCalls(data[at]!.task) && !asksNatively(dataset),
  );
  return stages.map(({ type, dataset }, at) => {
    const own = data[at]!;
    const isWritten = sourcesOf(dataset).some(({ calls, checker }) => calls === 'written' || checker === 'calls');
    const isChosen = asksNatively(dataset);
    const isNative = checksCalls(own.task) && (isChosen || (type === 'sft' && !isWritten && !isAskedWritten));
    if (!isNative) return { ...own, isNative };
    const decides = !isChosen && !resumes;
    if (decides) for (const spec of dataset.mix ? Object.values(dataset.mix) : [dataset]) spec.calls = 'native';
    const benches = decides ? own.benches.map(withNativePrompts) : own.benches;
    return { ...own, isNative, benches, task: withNativeCalls(own.task, type === 'sft') };
  });
}
