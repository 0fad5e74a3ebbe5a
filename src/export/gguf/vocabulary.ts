// A tokenizer.json as GGUF metadata. GGUF holds no pipeline, only the name of one that llama.cpp has built in.
import type { ModelSource } from '../../checkpoint/source.js';
import { addedTokensOf, chatTemplateOf, specialTokens } from '../../model/tokenizer.js';
import type { AddedToken } from '../../model/tokenizer.js';
import { isRecord, range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import type { Metadata } from '../../families/gguf.js';

type Json = Record<string, unknown>;

interface Definition extends Json {
  model: Json & { vocab: Record<string, number>; merges?: (string | [string, string])[] };
}

export interface Vocabulary {
  metadata: Metadata;
  /** The text that llama.cpp puts before every prompt by itself. */
  addedBos: string;
  stops: string[];
}

const KINDS = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 };
/** llama.cpp ends a completion at any of these. */
const STOP_KEYS = ['eos', 'eot', 'eom'];

/** What rlr makes of a chat where there is no template. Given none, llama.cpp would use ChatML. */
const PLAIN_TEMPLATE =
  "{% for message in messages %}{% if not loop.first %}{{ '\\n\\n' }}{% endif %}{{ message.content }}{% endfor %}";

/** Given no tools, transformers sets `tools` to none, and OLMo 3's template relies on it. llama.cpp leaves it undefined. */
const withTools = (template: string): string =>
  /tools is (not )?none/.test(template) && !/tools is (not )?defined/.test(template)
    ? `{% set tools = tools | default(none) %}${template}`
    : template;

const CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const SPACES = String.raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const words = (digits: string, word = '\\p{L}', letters = word): string =>
  String.raw`Split ${CONTRACTIONS}|[^\r\n\p{L}\p{N}]?${word}+|${digits}| ?[^\s${letters}\p{N}]+[\r\n]*|${SPACES}`;

/** A capital begins a new word. */
function casedWords(digits: string, ending = ''): string {
  const upper = String.raw`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`;
  const lower = String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`;
  return String.raw`Split ${upper}*${lower}+${ending}|${upper}+${lower}*${ending}|${digits}| ?[^\s\p{L}\p{N}]+[\r\n/]*|${SPACES}`;
}

const BYTE_LEVEL_PIPELINES = new Map([
  ['ByteLevel with words', 'gpt-2'],
  ['Digits singly, ByteLevel with words', 'smollm'],
  [`${words('\\p{N}')}, ByteLevel`, 'qwen2'],
  [`${words('\\p{N}{1,3}')}, ByteLevel, ignore_merges`, 'llama-bpe'],
  [`${words('\\p{N}{1,3}')}, ByteLevel`, 'smaug-bpe'],
  [`${words('\\p{N}', '[\\p{L}\\p{M}]', '\\p{L}\\p{M}')}, ByteLevel`, 'qwen35'],
  [`${casedWords('\\p{N}')}, ByteLevel, ignore_merges`, 'tekken'],
  [`${casedWords('\\p{N}{1,3}', `${CONTRACTIONS}?`)}, ByteLevel`, 'gpt-4o'],
]);
/** In these, llama.cpp knows only the capitals A to Z, and takes no combining mark for part of a word. */
const APPROXIMATED = ['tekken', 'gpt-4o'];
/** Given a model's name like this, llama.cpp has Phi-3's tokens take the white space after them. */
const PHI3_NAME = /(phi)-?3/gi;
const PHI3_TOKENS = ['<unk>', '<s>', '</s>', '<|endoftext|>'];
/** Whether each puts a space before the text. */
const SENTENCEPIECE_PIPELINES = new Map([
  ['Prepend ▁, Replace   ▁', true],
  ['Replace   ▁', false],
  ['Replace   ▁, Split   MergedWithPrevious', false],
  ['Metaspace ▁', true],
  ['Metaspace ▁ never', false],
]);

function stepsOf(step: unknown): Json[] {
  if (!isRecord(step)) return [];
  const inner = step.normalizers ?? step.pretokenizers ?? step.processors;
  return Array.isArray(inner) ? inner.flatMap(stepsOf) : [step];
}

/** A step's type, with the settings that change its result. */
function describeStep(step: Json): string {
  const pattern = isRecord(step.pattern) && (step.pattern.Regex ?? step.pattern.String);
  // Keeping only the matches is the same where, as with all the patterns above, they cover the text.
  const isolates = step.behavior === (step.invert ? 'Removed' : 'Isolated');
  const settings: Record<string, unknown[]> = {
    ByteLevel: [step.use_regex !== false && 'with words', step.add_prefix_space && 'with a prefix space'],
    Digits: [step.individual_digits && 'singly'],
    Split: isolates ? [pattern] : [pattern, step.behavior, step.invert && 'inverted'],
    Prepend: [step.prepend],
    Replace: [pattern, step.content],
    Metaspace: [step.replacement, step.prepend_scheme === 'never' && 'never', step.split && 'splitting'],
  };
  return [step.type, ...(settings[String(step.type)] ?? [])].filter(Boolean).join(' ');
}

function refuse(what: string): never {
  throw new UserError(
    `GGUF cannot express this model's tokenizer (${what}), so llama.cpp would read text differently. rlr writes ` +
      'those that its model families come with. Export the model without --gguf.',
  );
}

function pipelineMetadata({ normalizer, pre_tokenizer: splitter, model }: Definition, tokens: string[]): Metadata {
  // Text nearly always arrives composed, so NFC is the one step that llama.cpp may do without.
  const steps = [...stepsOf(normalizer), ...stepsOf(splitter)].filter(({ type }) => type !== 'NFC');
  const pipeline = [...steps.map(describeStep), ...(model.ignore_merges ? ['ignore_merges'] : [])].join(', ');
  const merges = (model.merges ?? []).map((merge) => (typeof merge === 'string' ? merge.split(' ') : merge));
  const spacePrefix = SENTENCEPIECE_PIPELINES.get(pipeline);
  if (model.byte_fallback && spacePrefix !== undefined) {
    // SentencePiece joins the pair whose result scores highest.
    const ranks = new Map(merges.map((pair, rank) => [pair.join(''), rank] as const).reverse());
    return {
      model: ['string', 'llama'],
      pre: ['string', 'default'],
      scores: ['float32', tokens.map((token) => -(ranks.get(token) ?? merges.length))],
      add_space_prefix: ['bool', spacePrefix],
    };
  }
  // With no merges, it does not matter where text is split.
  const name = pipeline === 'ByteLevel' && merges.length === 0 ? 'smollm' : BYTE_LEVEL_PIPELINES.get(pipeline);
  return {
    model: ['string', 'gpt2'],
    pre: ['string', name ?? refuse(pipeline || 'no pre-tokenizer')],
    // Ollama cannot load an empty list. With only bytes to start from, this merge never applies.
    merges: ['string', merges.length > 0 ? merges.map((pair) => pair.join(' ')) : ['no merges']],
    add_space_prefix: ['bool', false],
  };
}

function listTokens({ model }: Definition, added: AddedToken[], size: number): [text: string, kind: number][] {
  const tokens = range(size).map((id): [string, number] => [`[PAD${id}]`, KINDS.unused]);
  for (const [text, id] of Object.entries(model.vocab))
    tokens[id] = [text, model.byte_fallback && /^<0x[0-9A-F]{2}>$/.test(text) ? KINDS.byte : KINDS.normal];
  for (const { id, content, special } of added.filter((token) => token.id < size)) {
    // Such as Gemma's runs of spaces. llama.cpp turns the marks back into spaces only in a normal token.
    if (model.byte_fallback && /^▁+$/.test(content) && model.vocab[content] === id) continue;
    const kind = content === model.unk_token ? KINDS.unknown : special ? KINDS.control : KINDS.userDefined;
    tokens[id] = [content, kind];
  }
  return tokens;
}

/** `name` is the model's, and `chat` is whether prompts go through the model's own template. */
export function readVocabulary(
  { files, tokenizer }: ModelSource,
  name: string,
  chat: boolean,
  warn: (message: string) => void,
): Vocabulary {
  const definition = JSON.parse(files['tokenizer.json']!) as Definition;
  const config = JSON.parse(files['tokenizer_config.json'] ?? '{}') as Json;
  const { type = 'BPE', merges, continuing_subword_prefix: prefix, end_of_word_suffix: suffix } = definition.model;
  if (type !== 'BPE' || !merges) refuse(`a ${merges ? 'model' : 'model without merges'} of type ${String(type)}`);
  if (prefix || suffix) refuse('BPE with marks on parts of words');

  const added = addedTokensOf(definition, config);
  const listed = listTokens(definition, added, tokenizer.size);
  const tokens = listed.map(([text]) => text);
  const idOf = (text: string | undefined): number | undefined =>
    text === undefined || !tokens.includes(text) ? undefined : tokens.indexOf(text);
  const special = specialTokens(config);
  const [opening] = stepsOf(definition.post_processor).flatMap(({ single }) => (single as Json[] | undefined) ?? []);
  const opener = isRecord(opening?.SpecialToken) ? idOf(String(opening.SpecialToken.id)) : undefined;
  const addsBos = opener !== undefined && tokenizer.encodePrompt('a')[0] === opener;

  const stops = tokenizer.stopIds.map((id) => tokens[id]!);
  if (stops.length > STOP_KEYS.length)
    warn(
      `GGUF holds ${STOP_KEYS.length} stop ids, so llama.cpp may not stop at ${stops.slice(STOP_KEYS.length).join(', ')}.`,
    );
  const ids = {
    ...Object.fromEntries(STOP_KEYS.map((key, at) => [key, tokenizer.stopIds[at]])),
    bos: opener ?? idOf(special.bos_token) ?? tokenizer.endId,
    unknown: idOf(special.unk_token),
    padding: idOf(special.pad_token),
  };
  const own: Metadata = {
    ...pipelineMetadata(definition, tokens),
    tokens: ['string', tokens],
    token_type: ['int32', listed.map(([, kind]) => kind)],
    add_bos_token: ['bool', addsBos],
    add_eos_token: ['bool', false],
    clean_spaces: ['bool', false],
  };
  for (const [key, id] of Object.entries(ids)) if (id !== undefined) own[`${key}_token_id`] = ['uint32', id];
  const metadata: Metadata = Object.fromEntries(
    Object.entries(own).map(([key, value]) => [`tokenizer.ggml.${key}`, value]),
  );
  if (APPROXIMATED.includes(String(own.pre![1])))
    warn(
      'llama.cpp splits words a little differently from this tokenizer at combining marks and at capitals beyond A to Z.',
    );
  const stripping = added.filter(({ lstrip, rstrip }) => lstrip || rstrip).map(({ content }) => content);
  const isPhi3 = stripping.includes('<|end|>') && PHI3_TOKENS.every((text) => tokens.includes(text));
  if (stripping.length > 0 && !isPhi3)
    warn(`This tokenizer drops white space beside tokens such as ${stripping[0]}, and llama.cpp keeps it.`);
  metadata['general.name'] = ['string', name.replace(PHI3_NAME, '$1 3') + (isPhi3 ? ' (phi3)' : '')];
  const template = chat ? chatTemplateOf(config, files['chat_template.jinja']) : undefined;
  metadata['tokenizer.chat_template'] = ['string', withTools(template ?? PLAIN_TEMPLATE)];
  return { metadata, addedBos: addsBos ? tokens[opener]! : '', stops };
}
