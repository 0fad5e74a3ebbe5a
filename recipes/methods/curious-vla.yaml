# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Curious-VLA: asks only prompts that probing shows to have mixed outcomes, and spreads out scores near 1"
  paper: "Devil is in Narrow Policy: Unleashing Exploration in Driving VLA Models"
  code: https://github.com/Mashiroln/curious_vla
  demo: lab
  fidelity: code
  needs: >-
    A main reward from 0 to 1, and a `rollout.group` of at least 5. The probes double a run's generation unless you set
    `sampler.pool`.
  differs: >-
    Text only, with no driving task or imitation stage. Each of 3 rounds probes a pool rather than all the data, and a rate is
    measured from the least reward rather than from 0. The focal map is put on your main reward, and changes nothing where that
    is 0 or 1. For the authors' mixture, give each partial score this formula and a weight, and each safety check a `priority`.

needs: {unit_outcome: true}
sampler: {type: mixed-outcomes, samples: 32, rounds: 3}
rewards:
  - name: outcome
    constants: {focus: 0.6}
    formula: 1 - (1 - clip(score, 0, 1)) ^ focus
