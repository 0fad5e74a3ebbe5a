// The model of a stage, with the heads that the stage trains.
import { newHead, withPadding } from '../../checkpoint/scorer.js';
import type { ScorerCard } from '../../model/scorer.js';
import type { ModelSource } from '../../checkpoint/source.js';
import type { ScorerStage, Stage } from '../../recipe/schema.js';
import { trainsScorer } from '../../recipe/schema.js';
import { UserError } from '../../util/errors.js';

function cardOf(stage: ScorerStage): ScorerCard {
  const { members, template } = stage.scorer;
  const own =
    stage.type === 'prm'
      ? { heads: ['score'], separator: stage.scorer.separator }
      : { heads: stage.scorer.heads, critique: stage.scorer.critique };
  return { kind: stage.type, members, chat: stage.model.chat, template, ...own };
}

const layoutOf = ({ kind, heads, members }: ScorerCard): string => JSON.stringify([kind, heads, members]);

/** A scorer that a stage starts from keeps its heads, where they are the ones that the stage asks for. */
export function withHeads(source: ModelSource, stage: Stage): ModelSource {
  const { scoring, files } = source;
  if (!trainsScorer(stage)) {
    if (!scoring) return source;
    throw new UserError(
      `"${stage.model.source}" is a scorer, and cannot write completions. To be paid by it: rewards: [{type: model, source: ...}]`,
    );
  }
  const scorer = withPadding(cardOf(stage), JSON.parse(files['config.json']!) as Record<string, unknown>);
  const kept = scoring && layoutOf(scoring.scorer) === layoutOf(scorer) ? scoring.openHead : undefined;
  const openHead = kept ?? (() => Promise.resolve(newHead(stage.seed, stage.scorer.init_std)));
  return { ...source, scoring: { scorer, openHead } };
}
