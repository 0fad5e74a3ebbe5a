// README.md: a model card in the form that the Hugging Face hub reads.
import { isAbsolute } from 'node:path';
import { sourcesOf } from '../data/spec.js';
import type { Scorer } from '../model/scorer.js';
import { OWN_BASE } from '../checkpoint/files.js';
import { HABIT_KEYS } from '../recipe/change-keys.js';
import { describeChange } from '../recipe/changes.js';
import { stagesOf } from '../recipe/schema.js';
import { stringify } from '../util/libraries/yaml.js';
import { printable } from '../util/terminal-text.js';
import { VERSION } from '../util/version.js';
import type { Dtype } from './dtypes.js';
import { redact, redactText } from './redact.js';
import { startingModelOf } from './subject.js';
import type { Subject, Training } from './subject.js';

export type Format = 'huggingface' | 'adapter' | 'gguf';

const KINDS = {
  language: { noun: 'A language model', loader: 'AutoModelForCausalLM', pipeline: 'text-generation' },
  'reward-model': {
    noun: 'A reward model',
    loader: 'AutoModelForSequenceClassification',
    pipeline: 'text-classification',
  },
  prm: { noun: 'A process reward model', loader: 'AutoModelForTokenClassification', pipeline: 'token-classification' },
};
const kindOf = ({ scoring }: Subject['source']) => KINDS[scoring?.scorer.kind ?? 'language'];

const LIBRARIES = { huggingface: 'transformers', adapter: 'peft', gguf: 'gguf' };

/** Markdown shows it as it is, also in a table. */
const plain = (text: string): string =>
  printable(redactText(text))
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>|&#$~!]/g, '\\$&');

function fenced(language: string, text: string): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}${language}\n${printable(text).trimEnd()}\n${fence}`;
}

/** A hub id or a folder. Undefined for a model that was trained from nothing. */
function baseOf({ source, training }: Subject, format: Format): string | undefined {
  const under = source.adapter?.base.origin;
  if (under && !under.temporary) return under.name;
  if (format === 'adapter') return undefined;
  return training ? startingModelOf(training.run.recipe).source : source.origin!.name;
}

function usage({ source }: Subject, format: Format, base: string | undefined): string[] {
  if (format === 'gguf') {
    const commands = 'llama-server --model model.gguf\n# or\nollama create my-model --file Modelfile';
    return ['In this folder:', fenced('sh', commands)];
  }
  const imports = `from transformers import ${kindOf(source).loader}, AutoTokenizer\n`;
  const load = `${kindOf(source).loader}.from_pretrained`;
  const tokenizer = 'tokenizer = AutoTokenizer.from_pretrained(".")';
  if (format === 'huggingface')
    return ['In this folder:', fenced('python', `${imports}\n${tokenizer}\nmodel = ${load}(".")`)];
  const { revision } = source.adapter!.base.origin!;
  const where = JSON.stringify(redactText(base ?? OWN_BASE)) + (revision ? `, revision="${revision}"` : '');
  const model = `base = ${load}(${where}, dtype="float32")\nmodel = PeftModel.from_pretrained(base, ".")`;
  return ['In this folder:', fenced('python', `from peft import PeftModel\n${imports}\n${tokenizer}\n${model}`)];
}

function scorerInput({ kind, separator, template }: Scorer): string {
  const quoted = (text: string): string => plain(JSON.stringify(text));
  const reading =
    kind === 'prm'
      ? `Encode the prompt, then each step and ${quoted(separator!)} on their own. A step is scored at that separator's last token.`
      : 'Give it the whole conversation or, with no chat template, the prompt, the completion and the end token.';
  return template === undefined ? reading : `${reading} It reads prompts as ${quoted(template)}.`;
}

function prompting({ run: { recipe } }: Training): string[] {
  const { chat } = recipe.model;
  return [
    chat === false && 'It was trained on prompts as they stand, with no chat template.',
    typeof chat === 'object' &&
      `Give the chat template the variables that it was trained with: ${plain(JSON.stringify(redact(chat)))}.`,
    sourcesOf(recipe.dataset).some(({ system, template }) => (system ?? template) !== undefined) &&
      "The recipe's `dataset` shows how its prompts were worded.",
  ].filter((sentence) => typeof sentence === 'string');
}

function scores({ checkpoint, evaluations }: Training, dtype: Dtype): string[] {
  const rows = evaluations
    .filter(({ step }) => step === 0 || step === checkpoint.step)
    .map(({ step, summary: { bench, accuracy, interval, problems, samples }, settings }) => {
      const range = interval.map((end) => end.toFixed(3)).join(' to ');
      const cells = [plain(bench), step, accuracy.toFixed(3), range, problems, samples];
      return `| ${[...cells, settings.temperature, settings.max_tokens].join(' | ')} |`;
    });
  if (!evaluations.some(({ step }) => step === checkpoint.step)) return ['This step has not been evaluated.'];
  const heading = '| Bench | Step | Accuracy | 95% interval | Problems | Samples | Temperature | Max tokens |';
  const rounded = dtype === 'float32' ? '' : ` They were measured before the weights were rounded to ${dtype}.`;
  return [
    [heading, `${'|---'.repeat(8)}|`, ...rows].join('\n'),
    `Scores are rlr's own. Step 0 is the model as the last stage began.${rounded}`,
  ];
}

export function modelCard(subject: Subject, format: Format, dtype: Dtype, weightsSha256: string): string {
  const { name, training } = subject;
  const base = baseOf(subject, format);
  const kinds = training
    ? stagesOf(training.run.recipe).map((stage) => (stage.type === 'rl' ? 'reinforcement-learning' : stage.type))
    : [];
  const metadata = {
    library_name: LIBRARIES[format],
    pipeline_tag: kindOf(subject.source).pipeline,
    base_model: base === undefined || isAbsolute(base) ? undefined : base,
    tags: ['rlr', ...new Set(kinds), ...(format === 'adapter' ? ['lora'] : [])],
  };
  const noBase = format === 'adapter' ? `the model in \`${OWN_BASE}/\`` : 'random weights';
  const what = `${format === 'adapter' ? 'A LoRA adapter' : kindOf(subject.source).noun} in ${dtype}`;
  const from = base === undefined ? noBase : plain(base);
  const history = training
    ? `trained from ${from} with rlr ${plain(String(training.run.environment.rlr))}. ` +
      `This is step ${training.checkpoint.step} of ${training.run.recipe.train.steps}`
    : `based on ${from} and exported by rlr ${VERSION}`;
  const recipe = training && stringify(redact({ ...training.run.recipe, track: undefined }), { aliasDuplicateObjects: false });
  const changes = (training?.run.recipe.changes ?? [])
    .filter(({ step, key }) => step < training!.checkpoint.step && !HABIT_KEYS.includes(key))
    .map(describeChange);
  const scorer = subject.source.scoring?.scorer;
  const paragraphs = [
    `---\n${stringify(metadata)}---`,
    `# ${plain(name)}`,
    `${what}, ${history}. Before any rounding, rlr's hash of the weights is \`${weightsSha256}\`.`,
    ...(changes.length > 0 ? [`Changed while it trained: ${plain(changes.join('; '))}.`] : []),
    '## Use',
    ...usage(subject, format, base),
    ...(scorer ? [scorerInput(scorer)] : []),
    ...(training ? prompting(training) : []),
    ...(training && !scorer ? ['## Scores', ...scores(training, dtype)] : []),
    ...(recipe ? ['## Recipe', 'Local paths are cut to file names.', fenced('yaml', recipe)] : []),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
