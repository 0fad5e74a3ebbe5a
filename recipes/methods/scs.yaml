# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Self-Consistency Sampling: a bonus for a completion whose last fifth, sampled again, keeps giving one answer"
  paper: Enhancing the Outcome Reward-based RL Training of MLLMs with Self-Consistency Sampling
  code: https://github.com/GenuineWWD/SCS
  demo: lab
  fidelity: code
  needs: A checker that reads final answers, and time to sample four more endings of every completion.
  differs: >-
    Text only, so there is no image noise. The authors' format reward of 0.5 is left to your recipe. Their tasks are
    multiple choice; here answers that the checker finds equal count as one. As in their code, a completion that is consistently
    wrong, or consistently gives no answer, earns the bonus too, unless you set `rewards.consistency.when="outcome > 0"`.

rewards:
  - {type: consistency, keep: 0.8, samples: 4, weight: 0.3}
