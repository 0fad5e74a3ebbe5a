# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RECAP: other datasets are replayed beside the target, and weight shifts to the rewards that have not yet settled"
  paper: "Beyond Reasoning Gains: Mitigating General Capabilities Forgetting in Large Reasoning Models"
  demo: lab-mixed
  fidelity: interpreted
  needs: >-
    Two or more rewards, and more than twice `mixer.window` steps. For replay, a `dataset.mix` of the target and the
    data whose skills are to be kept, each with its rewards. The paper draws the parts equally, as the default weights do.
  differs: >-
    The paper tracks each objective's loss, but a group-centred policy loss averages about 0, so 1 less the mean reward is
    tracked instead. Only rewards are reweighted: the paper's supervised replay term is not, though an `imitation` loss
    may be added at a fixed weight. The window of 10 steps and the cap of 10 on convergence are chosen here, and the
    weighted sum is not divided by the number of objectives. It is for text only.

mixer: {type: convergence, window: 10, temperature: 5}
advantage: {type: group, per_reward: true}
