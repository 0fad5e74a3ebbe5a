import type { ModelSource } from '../checkpoint/source.js';
import type { ProblemList } from '../data/types.js';
import { extendContext, longRopeOf } from '../families/rope.js';
import type { Reporter } from '../util/reporter.js';

/** Gives a model that has LongRoPE its long context, if a prompt with `maxTokens` needs it, and says so. */
export function extendContextFor(
  { config, tokenizer }: Pick<ModelSource, 'config' | 'tokenizer'>,
  problems: ProblemList,
  maxTokens: number,
  reporter: Reporter,
): void {
  const original = config.contextLength;
  if ((longRopeOf(config)?.longContext ?? 0) <= original) return;
  for (let at = 0; at < problems.length; at++) {
    if (!extendContext(config, tokenizer.encodePrompt(problems.at(at)!.prompt).length + maxTokens)) continue;
    return reporter.warn(
      `A prompt with its completion may pass ${original} tokens, so the model takes LongRoPE's long factors for all of them. Its results differ from those of shorter work.`,
    );
  }
}
