# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "VPRM: a rule compares each step's name and label with a gold path"
  paper: "Beyond Outcome Verification: Verifiable Process Reward Models for Structured Reasoning"
  demo: lab-solved
  fidelity: interpreted
  needs: >-
    Gold steps: a list in the column that `rewards.path.column` names, or else reference solutions. Completions whose steps
    read `name: label` or `name = label`; for another form, set `rewards.path.pattern`.
  differs: >-
    Follows the abstract. Names and labels weigh the same, and the whole path as much as the outcome. On the lab a step's
    name is its sum, and its label the result. Coherence with the decision rules is not measured.

rewards:
  - {type: step-labels, name: path, weight: 1}
