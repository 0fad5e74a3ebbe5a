// README.md: a model card in the form that the Hugging Face hub reads.
import { isAbsolute } from 'node:path';
import { sourcesOf } from '../data/spec.js';
import { agentSpecOf } from '../eval/episodes.js';
import type { Scorer } from '../model/scorer.js';
import { OWN_BASE } from '../checkpoint/files.js';
import { HABIT_KEYS } from '../recipe/change-keys.js';
import { describeChange } from '../recipe/changes.js';
import { stagesOf } from '../recipe/schema.js';
import { withoutTrackers } from '../recipe/without-trackers.js';
import { isOwn } from '../store/evaluations.js';
import { headlineOf } from '../store/headline.js';
import { stringify } from '../util/libraries/yaml.js';
import { printable } from '../util/terminal-text.js';
import { VERSION } from '../util/version.js';
import type { Dtype } from './dtypes.js';
import { redact, redactText } from './redact.js';
import { askingSnippet } from './snippet.js';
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
  return training ? training.ancestor : source.origin!.name;
}

/** `repository` is where it is pushed. */
function usage(subject: Subject, format: Format, base: string | undefined, repository?: string): string[] {
  const { source } = subject;
  if (format === 'gguf') {
    const commands = 'llama-server --model model.gguf\n# or\nollama create my-model --file Modelfile';
    return ['In this folder:', fenced('sh', commands)];
  }
  const isOnMultimodal = format === 'adapter' && base !== undefined && source.adapter!.base.multimodal;
  const loader = isOnMultimodal ? 'AutoModelForImageTextToText' : kindOf(source).loader;
  const here = JSON.stringify(repository ?? '.');
  const lines = [
    `from transformers import ${loader}, AutoTokenizer\n`,
    `tokenizer = AutoTokenizer.from_pretrained(${here})`,
  ];
  if (format === 'huggingface') {
    lines.push(`model = ${loader}.from_pretrained(${here})`);
  } else {
    const { revision } = source.adapter!.base.origin!;
    const named = JSON.stringify(redactText(base ?? OWN_BASE)) + (revision ? `, revision="${revision}"` : '');
    const where = base === undefined && repository ? `${here}, subfolder="${OWN_BASE}"` : named;
    lines.unshift('from peft import PeftModel');
    const { quantize } = source.adapter!.settings;
    if (quantize) {
      lines.splice(1, 0, 'from transformers import BitsAndBytesConfig');
      lines.push(`nf4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="${quantize}")`);
    }
    lines.push(
      `base = ${loader}.from_pretrained(${where}, dtype="float32"${quantize ? ', quantization_config=nf4' : ''})`,
      `model = PeftModel.from_pretrained(base, ${here})`,
    );
  }
  if (!source.scoring) lines.push(`\n${askingSnippet(subject)}`);
  return [...(repository ? [] : ['In this folder:']), fenced('python', lines.join('\n'))];
}

function scorerInput({ kind, separator, template }: Scorer): string {
  const quoted = (text: string): string => plain(JSON.stringify(text));
  const reading =
    kind === 'prm'
      ? `Encode the prompt, then each step and ${quoted(separator!)} on their own. A step is scored at that separator's last token.`
      : 'Give it the whole conversation or, with no chat template, the prompt, the completion and the end token.';
  return template === undefined ? reading : `${reading} It reads prompts as ${quoted(template)}.`;
}

function prompting({ run, stage }: Training): string[] {
  const { chat } = stage.model;
  const { tools, guide } = run.inputs[stage.name]!.framing ?? {};
  const hasTools = (tools ?? guide) !== undefined || Boolean(agentSpecOf(stage)?.tools?.length);
  return [
    chat === false && 'It was trained on prompts as they stand, with no chat template.',
    typeof chat === 'object' &&
      `Give the chat template the variables that it was trained with: ${plain(JSON.stringify(redact(chat)))}.`,
    sourcesOf(stage.dataset).some(({ template }) => template !== undefined) &&
      "The recipe's `dataset.template` shows how its prompts were worded.",
    hasTools && 'It may call tools. Run each call, give it the result, and generate again.',
    hasTools && !(tools ?? guide) && 'The code above does not describe them: see the recipe.',
  ].filter((sentence) => typeof sentence === 'string');
}

function scores({ step: own, evaluations }: Training, dtype: Dtype): string[] {
  // A whole bench that the run was evaluated on afterwards is a result too. Version 0.2.0 did not say which were whole.
  const ownBenches = evaluations.filter(isOwn).map(({ summary }) => summary.bench);
  const shown = evaluations
    .filter(
      (one) => isOwn(one) || ((one.summary.whole_bench ?? !one.summary.rlr) && !ownBenches.includes(one.summary.bench)),
    )
    .filter(({ step }) => step === 0 || step === own);
  if (!shown.some(({ step }) => step === own)) return ['This step has not been evaluated.'];
  const rows = shown.map(({ step, summary, settings }) => {
    const { metric, value, interval } = headlineOf(summary);
    const range = interval.map((end) => end.toFixed(3)).join(' to ');
    const cells = [plain(summary.bench), step, value.toFixed(3), metric, range, summary.problems, summary.samples];
    return `| ${[...cells, settings.temperature, settings.max_tokens].join(' | ')} |`;
  });
  const heading = '| Bench | Step | Score | Measure | 95% interval | Problems | Samples | Temperature | Max tokens |';
  const rounded = dtype === 'float32' ? '' : ` They were measured before the weights were rounded to ${dtype}.`;
  return [
    [heading, `${'|---'.repeat(9)}|`, ...rows].join('\n'),
    `Scores are rlr's own. Step 0 is the model as the last stage began.${rounded}`,
  ];
}

export function modelCard(
  subject: Subject,
  format: Format,
  dtype: Dtype,
  weightsSha256: string,
  repository?: string,
): string {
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
      (training.stage.name === training.run.recipe.name
        ? `This is step ${training.step} of ${training.run.recipe.train.steps}`
        : `This is the result of the stage ${plain(training.stage.name)}`)
    : `based on ${from} and exported by rlr ${VERSION}`;
  const recipe = training && stringify(redact(withoutTrackers(training.run.recipe)), { aliasDuplicateObjects: false });
  const changes = (training?.run.recipe.changes ?? [])
    .filter(({ step, key }) => step < (training!.step ?? 0) && !HABIT_KEYS.includes(key))
    .map(describeChange);
  const scorer = subject.source.scoring?.scorer;
  const paragraphs = [
    `---\n${stringify(metadata)}---`,
    `# ${plain(name)}`,
    `${what}, ${history}. Before any rounding, rlr's hash of the weights is \`${weightsSha256}\`.`,
    ...(changes.length > 0 ? [`Changed while it trained: ${plain(changes.join('; '))}.`] : []),
    ...(subject.source.adapter?.settings.quantize
      ? [
          `It was trained on a base rounded to NF4${format === 'adapter' ? '' : ', and is merged into those rounded weights'}.`,
        ]
      : []),
    '## Use',
    ...usage(subject, format, base, repository),
    ...(scorer ? [scorerInput(scorer)] : []),
    ...(training ? prompting(training) : []),
    ...(training && !scorer ? ['## Scores', ...scores(training, dtype)] : []),
    ...(recipe ? ['## Recipe', 'Local paths are cut to file names.', fenced('yaml', recipe)] : []),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
