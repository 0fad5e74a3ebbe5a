# The families of docs/methods.md and docs/results.md, and a note on each result that needs one. Notes are Markdown.
# A method that is not named here is listed under "Others".
- title: Objectives and updates
  methods:
    amft: It is first fine-tuned on flawless solutions, and imitates them throughout. The baseline never sees them.
    capo-curriculum-advantage:
    clipo:
    eaft: Against plain fine-tuning, for 60 steps. It aims to forget less, which is not measured. The model is so sure of itself that the mean weight of a token is 0.02.
    etr: It makes four updates a step, and [GRPO with four](#recommended) gains as much.
    oreal: Its first 10 steps, of about 24, train only its reward model.
    pacs:
    sdpo:
    stable-reinforce: It too makes four updates a step.
    two-stage-rlvr-dynamics: It aims at diversity, and gives up the signal of the right completions for it.
    verl-effective-rank:

- title: Choosing prompts and rollouts
  note: 'Probes count as generated tokens. [A longer study](#sampling) tries several of these where right answers are rare.'
  methods:
    adagrpo:
    ar3po: Its smaller groups buy 34 steps for GRPO's 20, and [GRPO with groups of 4](#recommended) gains as much on `lab`.
    coba-rl:
    curious-vla: Probing takes more than half of its tokens.
    dps: "It overfits the 96 problems: its training accuracy rises faster than GRPO's, and its test accuracy slower."
    h1:
    int: Its first stage generates more than the budget itself, and the baseline gets those tokens too.
    mulferl: It acts only on groups that are all wrong, which are rare here.
    precision-over-diversity:
    reverse-curriculum: It is for problems that give no signal. These give plenty, and with its hints up to half of its groups are all right.
    scrl:
    weighted-grpo: Its opening probe takes most of the budget, which leaves it as little as one step. It asks how much two prompts can teach.

- title: Exploration
  note: 'These aim at diversity or pass@k, which the table does not measure; [a longer study](#exploration-and-pass32) does.'
  methods:
    diver:
    eepo:
    meds:
    outcome-based-exploration:
    rlsp:
    sus:

- title: Credit for steps, from a scorer or a reference
  note: "The lab's completions have few steps, so there is little credit to assign. [A longer study](#process-rewards) tries most of these on longer chains."
  methods:
    clip-delta: 'Its credit does find the first error, and the cause of its small loss is not known. On longer chains it beats GRPO.'
    faithrl:
    llm-critic-dense-rewards: Each quoted token is charged, so a slip in a line of working costs more than a short wrong guess.
    longtracerl:
    ppr-renorm:
    prof: It trains on half of what it generates.
    prorag:
    step-sum: This model cannot pad a completion. On longer chains it does, and collapses.
    tp-grpo:
    vppo:
    vprm:

- title: Credit for steps, from the policy itself
  methods:
    cir-sr:
    grpo-vps:
    mig:
    mrt: Its completions start midway, so the first steps are seldom trained, and forced answers take a fifth of its tokens.
    p2s:
    prime: Filling its batches costs it a fifth of its steps, and its token rewards find the first error no better than chance.
    scs: Sampling the endings again takes almost half of its tokens.
    spae: Its algorithm is DAPO. Forced answers and retries leave it 11 steps.
    treerl: It generates three tokens for each that it trains on, which leaves it 8 steps.

- title: Length and confidence
  note: "Most of these aim at shorter completions, so read the length beside the verdict. The lab's working has no needless token: the only way to be shorter is to guess."
  methods:
    adaptive-effort-control: 'Its figure means little: the test prompts ask for no effort, so both sides score under 0.1. In training it learns to guess, since only guesses are short enough to be paid.'
    adaptive-length-penalty:
    blockwise-advantage: It aims at calibration, which is not measured.
    conciseness-reward:
    confclip: It aims at calibration as well as accuracy.
    laconic: It holds its budget of 14 tokens, which only guessing can meet. [An experiment](#a-multiplier-holds-a-token-budget) gives it a looser one.
    pear:
    rorecomp:

- title: Combining rewards
  methods:
    atom-searcher:
    awpo: It makes four updates a step, and [GRPO with four](#recommended) gains as much.
    chatshopbuddy: It trains on half of each group.
    constrained-rlhf: It holds accuracy at a target of 0.6, and does not maximise it.
    customized-grpo:
    g-ra: The baseline's reward is built to be hacked. The gate restores what `lab` reaches, and no more.
    heron:
    recap: It aims to keep other skills, which is not measured.
    rlrr:
    trust-grpo:

- title: No verifier, or a faulty one
  note: 'The baseline has the exact checker, which these do without or corrupt. A loss to it is expected.'
  methods:
    co-reward: With no gold answers, it gains four fifths of what GRPO does with them.
    dro-r3: It pays for the same log-probabilities as `likelihood-rewards`.
    likelihood-rewards: A slip in the working costs far more log-probability than a guess does, so it learns to guess.
    noisy-rewards: 'A control: it is meant to lose a little.'
    reasoning-irl: It has only a discriminator that learns alongside, and still gains on its start.
    spurious-rewards: 'A control: it is meant to learn nothing.'
    teacher-forcing-reward: Its teacher is the starting model, which was taught to guess as well as to work. It learns to guess.

- title: Judges
  note: 'Against GRPO with the exact checker. `cloud`, `rewarddance` and `rm-r1` train a tiny judge. For the others a checker of the working stands in for a flawless LLM, and costs no tokens.'
  methods:
    carmo:
    clarity:
    cloud: Its reward goes on rising after accuracy has peaked.
    cm2:
    llm-proxy-reward:
    reasoning-arena:
    rewarddance: The policy learns to fool the tiny judge, with extra lines of working. Its demo stops at 8 steps; the budget gives it 31.
    rm-r1: The accuracy is a judge's. Its demo is already GRPO on verdicts, so the two sides hardly differ.

- title: Reward models
  note: 'Against GRPO paid by the plain reward model. These aim to resist over-optimisation, which sets in only after this budget; [an experiment](#over-optimising-a-reward-model) runs three of them for longer.'
  methods:
    brme:
    cooper:
    grm:
    odin: It removes length from the score, and length is the one true signal of this reward model.
    par:
    red:
    reward-based-scaling:
    rm-ensembles-wco-uwo:
    secrets-of-rlhf-2:
    variance-aware-rlhf:

- title: Rounds of fine-tuning or DPO
  note: 'These replace the policy gradient, and keep the learning rate that was set for GRPO.'
  methods:
    b-star: Its first search for a temperature takes over half of the budget.
    dno: It also learns from flawless solutions, which the baseline never sees.
    self-rewarding: The policy judges itself, where the baseline has the checker. Its judging takes most of its tokens, which leaves it 8 steps.

- title: Episodes of several turns
  methods:
    aem:
    echo-terminal:
    mira:
    salt:
    selaur:
    userrl:
    vpr:

- title: Tools and search
  methods:
    lets:
    r1-searcher-plus: It learns by heart facts that change with every episode, which garbles its completions. With `losses.internalise.weight=0`, one seed reached 0.77 on validation, where GRPO reaches 0.79.
    router-r1: It aims at cost, and gives a right answer from the dear model less than one from the cheap and unreliable one.
    search-p1:
    search-r1: Its demo is already Search-R1's loop, so the two sides differ by little more than a KL loss.
    toolrl:

- title: Code
  methods:
    absolute-zero: It trains on none of the dataset's problems, and nine tenths of its tokens go to rating its own proposals.
    agent-rlvr: It is DPO on the starting model's attempts.
    cleaner:
    reveal:
    verpo:
