import { definePart, Options } from '../define.js';
import type { BatchContext, Group, Shaper } from '../seams.js';
import { KL_FORMULA, KlCoefficient, klEstimates, klOptions, meanKl } from '../shared/losses/divergence.js';

class KlShaper extends KlCoefficient implements Shaper {
  async shape(groups: readonly Group[], context: BatchContext): Promise<Float32Array[]> {
    const { temperature, signal } = context;
    const rollouts = groups.flat();
    const reference = await (await context.model('reference')).score(rollouts, { temperature, signal });
    const estimates = rollouts.map(({ logProbs, written }, index) =>
      klEstimates(logProbs, reference[index]!.logProbs, this.settings.estimator, written),
    );
    const { weight } = this;
    const kl = meanKl(
      estimates,
      rollouts.map(({ written }) => written),
    );
    context.log(this.name, kl);
    this.adapt(kl, rollouts.length, context);
    return estimates.map((own) => own.map((estimate) => -weight * estimate));
  }
}

export default definePart({
  seam: 'shaper',
  type: 'kl',
  summary: 'Charges each token for its divergence from the reference, before advantages are taken.',
  formula: `-weight * k, ${KL_FORMULA}`,
  source: "Fine-Tuning Language Models from Human Preferences (Ziegler et al. 2019), as verl's apply_kl_penalty",
  options: Options(klOptions(0.001, 'k1')),
  blind: true,
  create: (settings, { name }) => new KlShaper(settings, name),
});
