// The tables of rlr.db. A store's `user_version` is its format. Never edit a released migration.
// Token ids are little-endian int32 blobs, and per-token advantages float32 ones.

/** That of the first release, 0.2.0. The first migration makes it from nothing, and each of the others adds one. */
export const FIRST_FORMAT = 3;

export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    group_name TEXT,
    status TEXT NOT NULL CHECK (status IN ('running', 'finished', 'interrupted', 'failed')),
    error TEXT,
    recipe TEXT NOT NULL,       -- JSON, fully resolved
    inputs TEXT NOT NULL,       -- JSON: for each stage, the hashes of its data, model and code, and its batch limits
    environment TEXT NOT NULL,  -- JSON: versions and hardware
    weights_sha256 TEXT,        -- of the last stage's latest checkpoint, or of its starting weights
    created_at TEXT NOT NULL
  );

  CREATE TABLE steps (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    stage TEXT NOT NULL,
    step INTEGER NOT NULL,
    seconds REAL NOT NULL,
    metrics TEXT NOT NULL,      -- JSON: {name: number}
    PRIMARY KEY (run_id, stage, step)
  );

  CREATE TABLE prompts (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    stage TEXT NOT NULL,
    step INTEGER NOT NULL,
    group_index INTEGER NOT NULL,
    problem_id TEXT NOT NULL,
    problem TEXT NOT NULL,      -- JSON: prompt, answer and columns
    tokens BLOB NOT NULL,
    PRIMARY KEY (run_id, stage, step, group_index)
  );

  CREATE TABLE rollouts (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    stage TEXT NOT NULL,
    step INTEGER NOT NULL,
    group_index INTEGER NOT NULL,
    sample INTEGER NOT NULL,
    parent INTEGER,             -- the sample that it branched from
    finish TEXT NOT NULL,
    length INTEGER NOT NULL,
    correct INTEGER,
    reward REAL,                -- NULL when missing
    advantage REAL,             -- the mean over its tokens; NULL when it was not trained on
    rewards TEXT NOT NULL,      -- JSON: {name: number or null}, before weighting
    details TEXT,               -- JSON: {name: {extracted, reason, perToken}}
    text TEXT NOT NULL,
    tokens BLOB NOT NULL,
    written BLOB,               -- a byte for each token, 1 where the policy wrote it; NULL when it wrote all
    advantages BLOB,            -- for each token; NULL when they are all equal
    turns TEXT,                 -- JSON: the turns of an episode; NULL for a plain completion
    PRIMARY KEY (run_id, stage, step, group_index, sample)
  );

  CREATE TABLE rescores (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    rewards TEXT NOT NULL,      -- JSON: the parts, fully resolved
    mixer TEXT NOT NULL,        -- JSON
    created_at TEXT NOT NULL
  );

  CREATE TABLE rescored_rollouts (
    run_id INTEGER NOT NULL,
    stage TEXT NOT NULL,
    step INTEGER NOT NULL,
    group_index INTEGER NOT NULL,
    sample INTEGER NOT NULL,
    rescore_id INTEGER NOT NULL REFERENCES rescores ON DELETE CASCADE,
    reward REAL,                -- this and the next two are as in rollouts
    rewards TEXT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (run_id, stage, step, group_index, sample, rescore_id),
    FOREIGN KEY (run_id, stage, step, group_index, sample) REFERENCES rollouts ON DELETE CASCADE
  );

  CREATE TABLE evaluations (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,   -- a hash of the weights, the prompts' ids, the settings and the device
    bench TEXT NOT NULL,
    weights_sha256 TEXT NOT NULL,
    settings TEXT NOT NULL,     -- JSON: all that must match for two evaluations to be compared
    device TEXT NOT NULL,
    summary TEXT                -- JSON; NULL until every sample is in
  );

  CREATE TABLE eval_samples (
    evaluation_id INTEGER NOT NULL REFERENCES evaluations ON DELETE CASCADE,
    problem INTEGER NOT NULL,   -- its index in the bench
    sample INTEGER NOT NULL,
    problem_id TEXT NOT NULL,
    correct INTEGER NOT NULL,
    lenient_correct INTEGER NOT NULL,
    finish TEXT NOT NULL,       -- stop, length, or too-long for a prompt beyond the model's context
    length INTEGER NOT NULL,
    extracted TEXT,
    reason TEXT NOT NULL,
    text TEXT NOT NULL,
    turns TEXT,                 -- as in rollouts
    PRIMARY KEY (evaluation_id, problem, sample)
  );

  CREATE TABLE run_evaluations (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    step INTEGER NOT NULL,
    evaluation_id INTEGER NOT NULL REFERENCES evaluations,
    PRIMARY KEY (run_id, step, evaluation_id)
  );

  CREATE TABLE memo (
    key TEXT PRIMARY KEY,       -- a hash of a request to a slow scorer
    value TEXT NOT NULL         -- its answer
  );

  CREATE INDEX run_evaluations_by_evaluation ON run_evaluations (evaluation_id);
  `,
  // Problems are known by the keys of data/identity.ts, which a blob holds as little-endian float64.
  `
  CREATE TABLE trained (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    stage TEXT NOT NULL,
    step INTEGER NOT NULL,
    problems BLOB NOT NULL,
    PRIMARY KEY (run_id, stage, step)
  );

  CREATE TABLE run_problems (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    role TEXT NOT NULL CHECK (role IN ('held out', 'inherited')),
    sha256 TEXT NOT NULL,       -- of the blob; a resume on other data adds a row
    problems BLOB NOT NULL,
    PRIMARY KEY (run_id, role, sha256)
  );

  ALTER TABLE evaluations ADD COLUMN problems TEXT;

  ALTER TABLE eval_samples ADD COLUMN checks TEXT;   -- JSON: [{name, passed, lenient}]
  ALTER TABLE eval_samples ADD COLUMN tokens BLOB;
  ALTER TABLE eval_samples ADD COLUMN reward REAL;   -- NULL when missing
  ALTER TABLE eval_samples ADD COLUMN scores TEXT;   -- JSON: {name: {value, reason}}; NULL until rewards have scored it

  -- Of a run's evaluations, those on another bench, with other settings or by other rewards than its own.
  CREATE TABLE trials (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    evaluation_id INTEGER NOT NULL REFERENCES evaluations ON DELETE CASCADE,
    PRIMARY KEY (run_id, evaluation_id)
  );

  -- Training began with an evaluation of each kind that it made.
  WITH attached AS (SELECT * FROM run_evaluations JOIN evaluations ON id = evaluation_id)
  INSERT OR IGNORE INTO trials SELECT run_id, id FROM attached
    WHERE run_id IN (SELECT run_id FROM attached WHERE step = 0)
    AND (run_id, bench, settings) NOT IN (SELECT run_id, bench, settings FROM attached WHERE step = 0);

  CREATE TABLE model_evaluations (
    name TEXT NOT NULL,         -- a Hugging Face id, an absolute folder, or run@stage
    evaluation_id INTEGER NOT NULL REFERENCES evaluations ON DELETE CASCADE,
    dataset TEXT,               -- JSON: that of the recipe that it was evaluated with
    PRIMARY KEY (name, evaluation_id)
  );

  ALTER TABLE rollouts ADD COLUMN origin TEXT;       -- see parts/batch.ts; NULL in a run of 0.2.0, as is measured
  ALTER TABLE rollouts ADD COLUMN trained INTEGER;   -- in a run of 0.2.0, whether it has an advantage
  ALTER TABLE rollouts ADD COLUMN measured INTEGER;
  UPDATE rollouts SET trained = advantage IS NOT NULL;
  `,
];

export const FORMAT = FIRST_FORMAT + MIGRATIONS.length - 1;

/** The tables that have rows for each step of each stage. */
export const STEP_TABLES = ['steps', 'prompts', 'rollouts', 'trained'];
