// Repositories as they lie on the hub, and the files that Hugging Face's `datasets` takes for each split.
const card = (yaml) => `---\nlicense: mit\nconfigs:\n${yaml}\n---\n# A dataset\n`;
const shard = (name, at, of) => `${name}-0000${at}-of-0000${of}.jsonl`;

export const LAYOUTS = {
  shards: {
    splits: {
      train_sft: [shard('data/train_sft', 0, 2), shard('data/train_sft', 1, 2)],
      test_sft: ['data/test_sft-00000-of-00001-0a1b.jsonl'],
      test_gen: [shard('data/test_gen', 0, 1)],
    },
    others: ['train.jsonl'],
  },
  'file names': {
    splits: { train: ['a/my_training2.jsonl', 'train.jsonl'], validation: ['dev.jsonl'], test: ['x-eval.jsonl'] },
    others: ['latest.jsonl', 'contest.jsonl', '.hidden/train.jsonl', '__old__/train.jsonl', 'train.py', 'Test.jsonl'],
  },
  'folder names': {
    splits: { train: ['train/a.jsonl', 'train/test.jsonl'], test: ['data/test_v2/b.jsonl'] },
    others: ['val.jsonl'],
  },
  'no names': {
    splits: { train: ['a.csv', 'b/c.csv'] },
    others: ['dataset_infos.json', 'meta.json', '.gitattributes'],
  },
  'one config': {
    card: card(
      '- config_name: only\n  data_files:\n  - split: train\n    path: ["z/*.jsonl", "**/a[0-1]?.jsonl"]\n  - split: hard\n    path: ./hard*',
    ),
    splits: { train: ['z/x.jsonl', 'a0x.jsonl', 'b/c/a1y.jsonl'], hard: ['hard (1).jsonl'] },
    others: ['z/deep/y.jsonl', 'a2x.jsonl', 'test.jsonl'],
  },
  'marked default': {
    card: card(
      '- config_name: a\n  data_files: a.jsonl\n- config_name: b\n  default: true\n  data_files: [b.jsonl, c.jsonl]',
    ),
    splits: { train: ['b.jsonl', 'c.jsonl'] },
    others: ['a.jsonl'],
  },
  'named default': {
    card: card('- config_name: a\n  data_files: a.jsonl\n- config_name: default\n  data_files: d/**'),
    splits: { train: ['d/e/test.jsonl'] },
    others: ['a.jsonl'],
  },
  'a folder for each config': {
    card: card('- config_name: en\n  data_dir: en\n- config_name: "2024"\n  data_dir: 24/').replaceAll('\n', '\r\n'),
    config: '2024',
    splits: { train: ['24/train.jsonl'], test: ['24/test.jsonl'] },
    others: ['en/train.jsonl'],
  },
};

/** Each data file has one row, which names it. */
export function filesOf({ card: readme, splits, others = [] }) {
  const rowOf = (name) => (name.endsWith('.csv') ? `prompt\n${name}\n` : `${JSON.stringify({ prompt: name })}\n`);
  const files = [...Object.values(splits).flat(), ...others].map((name) => [
    name,
    name === 'dataset_infos.json' ? '{}' : rowOf(name),
  ]);
  return { ...Object.fromEntries(files), ...(readme && { 'README.md': readme }) };
}
