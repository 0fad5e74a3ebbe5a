// A model's own tokenizer.json and chat template, behind the Tokenizer interface.
import { Tokenizer as LibraryTokenizer } from '@huggingface/tokenizers';
import { isRecord } from '../util/collections.js';
import { messageOf, UserError } from '../util/errors.js';
import { asMessages, plainPrompt } from './as-content.js';
import { chatOf, TemplateError } from './chat.js';
import { compileTemplate, requireUsed } from './chat-template.js';
import { promptText } from './prompt.js';
import type { ChatSetting } from './spec.js';
import type { Message, Tokenizer } from './types.js';

type Json = Record<string, unknown>;

/** What we use of the library, whose own declarations do not resolve under Node's module rules. */
interface Codec {
  encode(text: string, options: { add_special_tokens: boolean }): { ids: number[] };
  decode(ids: number[], options: { skip_special_tokens: boolean; clean_up_tokenization_spaces: boolean }): string;
  token_to_id(token: string): number | undefined;
  decoder?: { decoders?: { text_decoder?: unknown }[] };
  get_vocab(withAddedTokens: boolean): Map<string, number>;
}

/** The library's Digits step knows only 0-9, where Python's isolates every numeric character, such as ² and ½. */
function withUnicodeDigits(step: unknown): unknown {
  if (!isRecord(step)) return step;
  if (Array.isArray(step.pretokenizers)) return { ...step, pretokenizers: step.pretokenizers.map(withUnicodeDigits) };
  if (step.type !== 'Digits') return step;
  return {
    type: 'Split',
    pattern: { Regex: step.individual_digits ? '\\p{N}' : '\\p{N}+' },
    behavior: 'Isolated',
    invert: false,
  };
}

export interface AddedToken {
  id: number;
  content: string;
  special?: boolean;
  lstrip?: boolean;
  rstrip?: boolean;
}

/** Those of tokenizer.json, and those that only tokenizer_config.json lists, which transformers adds as it loads. */
export function addedTokensOf({ added_tokens: listed }: Json, { added_tokens_decoder: declared }: Json): AddedToken[] {
  const own = (listed ?? []) as AddedToken[];
  const more = Object.entries(isRecord(declared) ? declared : {})
    .map(([id, token]) => ({ ...(token as AddedToken), id: Number(id) }))
    .filter(({ id, content }) => !own.some((token) => token.id === id || token.content === content));
  return [...own, ...more];
}

/** bos_token, eos_token and the like, each as plain text. */
export function specialTokens(config: Json): Record<string, string> {
  const tokens: Record<string, string> = {};
  for (const [key, token] of Object.entries(config)) {
    const text = isRecord(token) ? token.content : token;
    if (key.endsWith('_token') && typeof text === 'string') tokens[key] = text;
  }
  return tokens;
}

/** `config` is tokenizer_config.json, and `templateFile` the text of chat_template.jinja. */
export function chatTemplateOf({ chat_template: declared }: Json, templateFile?: string): string | undefined {
  const named = Array.isArray(declared) ? declared.filter(isRecord).find(({ name }) => name === 'default') : undefined;
  const template = templateFile ?? (named ? named.template : declared);
  return typeof template === 'string' ? template : undefined;
}

/** `json` holds the model's parsed files by name; `templateFile` is the text of its chat_template.jinja. */
export function createTokenizer(
  label: string,
  json: Record<string, Json>,
  templateFile: string | undefined,
  setting: ChatSetting,
): Tokenizer {
  const attempt = <T>(what: string, work: () => T, Failure = UserError): T => {
    try {
      return work();
    } catch (error) {
      throw new Failure(`the ${what} of "${label}" failed: ${messageOf(error)}`);
    }
  };
  const config = json['tokenizer_config.json'] ?? {};
  const special = specialTokens(config);
  const ownTemplate = chatTemplateOf(config, templateFile);
  // Such as the image token of a Gemma 3 that sees no images. The model has no row for it, so it is read as plain text.
  const isSpare = (token: AddedToken): boolean =>
    token.id >= Number(json['config.json']!.vocab_size ?? Infinity) &&
    !!token.special &&
    ![special.bos_token, special.eos_token].includes(token.content) &&
    !ownTemplate?.includes(token.content);
  const definition = {
    ...json['tokenizer.json'],
    added_tokens: attempt('tokenizer.json', () =>
      addedTokensOf(json['tokenizer.json']!, config).filter((token) => !isSpare(token)),
    ),
    pre_tokenizer: withUnicodeDigits(json['tokenizer.json']!.pre_tokenizer),
  };
  const codec = attempt(
    'tokenizer.json',
    () => new (LibraryTokenizer as new (definition: Json, config: Json) => Codec)(definition, config),
  );
  // Its ByteFallback step would drop U+FEFF.
  for (const step of codec.decoder?.decoders ?? []) step.text_decoder &&= new TextDecoder('utf-8', { ignoreBOM: true });
  const templateText = setting ? ownTemplate : undefined;
  const template =
    templateText === undefined ? undefined : attempt('chat template', () => compileTemplate(templateText));
  const given = isRecord(setting) ? setting : {};
  requireUsed(Object.keys(given), templateText, label);
  const defaults = { ...special, tools: null, documents: null, ...given };
  const chat =
    template && chatOf((own) => attempt('chat template', () => template({ ...defaults, ...own }), TemplateError));
  const encode = (text: string): number[] => codec.encode(text, { add_special_tokens: false }).ids;
  const added = new Map(definition.added_tokens.map((token) => [token.id, token]));

  let size = 0;
  for (const id of codec.get_vocab(true).values()) size = Math.max(size, id + 1);
  const declaredStops = [
    special.eos_token === undefined ? undefined : codec.token_to_id(special.eos_token),
    json['generation_config.json']?.eos_token_id,
    json['config.json']!.eos_token_id,
  ];
  const stopIds = [...new Set(declaredStops.flat())].filter((id): id is number => typeof id === 'number' && id < size);
  if (stopIds.length === 0)
    throw new UserError(`the model "${label}" declares no eos_token_id, so no completion could end.`);
  // A base model's template often closes a turn with a token that is not its end id. Once taught, that ends a completion.
  const closers = encode(chat?.closing ?? '').filter((id) => added.get(id)?.content.trim());
  if (!closers.some((id) => stopIds.includes(id))) stopIds.push(...closers.slice(0, 1));
  // Other special tokens, such as <think>, are part of what a model says.
  const silent = new Set(
    definition.added_tokens
      .filter((token) => token.special && (stopIds.includes(token.id) || token.content === special.pad_token))
      .map(({ id }) => id),
  );

  const bos = special.bos_token;
  function renderPrompt(prompt: string | readonly Message[]): string {
    if (!chat) return plainPrompt(prompt);
    const text = promptText(chat, asMessages(prompt));
    // A prompt that came rendered may lack it.
    return bos && chat.opening.startsWith(bos) && !text.startsWith(bos) ? bos + text : text;
  }
  // A template writes its own special tokens; plain text gets the tokenizer's, unless it starts with the BOS.
  const encodeStart = (text: string): number[] =>
    codec.encode(text, { add_special_tokens: !chat && !(bos && text.startsWith(bos)) }).ids;
  const newline = encode('\n');
  const addsSpace = encode('\na').slice(newline.length).join() !== encode('a').join();
  return {
    size,
    stopIds,
    endId: stopIds[0]!,
    specialTexts: definition.added_tokens.filter((token) => token.special).map(({ content }) => content),
    renderPrompt,
    encodePrompt: (prompt) => encodeStart(renderPrompt(prompt)),
    chat,
    encode,
    encodeStart,
    encodeFollowing: (text) => (addsSpace ? encode(`\n${text}`).slice(newline.length) : encode(text)),
    addedText: (id) => added.get(id)?.content,
    decode(ids) {
      const shown = ids.filter((id) => !silent.has(id));
      if (shown.length === 0) return '';
      return codec.decode(shown, { skip_special_tokens: false, clean_up_tokenization_spaces: false });
    },
  };
}
