# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ToolRL: a written-out call earns part credit for its tool, its parameters' names and each of their values"
  paper: "ToolRL: Reward is All Tool Learning Needs"
  code: https://github.com/qiancheng0/ToolRL
  demo: lab-calls
  fidelity: code
  needs: >-
    Reference calls, in the authors' format or as OpenAI's `tools` and `tool_calls`: see docs/credit.md. No tool is run.
  differs: >-
    Has the authors' default reward: 0 or 1 for the format, and -3 to 3 for the calls, or 0 where none is needed. It also
    reads `arguments` for `parameters`, a call over several lines, and blocks after the first, but no call within the
    thought; true is not 1. For their coarse reward, set `rewards.correctness.pays=exact`; their other ablations are left
    out. Your main reward is only logged.

rewards:
  - {name: outcome, weight: 0}
  - {type: calls, name: correctness, pays: parts, needless: 0.5, formula: 6 * score - 3}
  - {type: calls, name: blocks, pays: blocks}
