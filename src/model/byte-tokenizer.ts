// The tokenizer of a new model: an id for each byte, and one that ends a completion.
import { range } from '../util/collections.js';
import { plainPrompt } from './as-content.js';
import type { Tokenizer } from './types.js';

export const BYTE_END_ID = 256;
const END_TEXT = '<|end|>';

/** Byte-level vocabularies spell each byte as a visible character; the invisible ones move to U+0100 onwards. */
function byteVocabulary(): Record<string, number> {
  let moved = 0;
  const isVisible = (byte: number): boolean => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Object.fromEntries(
    range(256).map((byte) => [String.fromCharCode(isVisible(byte) ? byte : 256 + moved++), byte]),
  );
}

const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: false, use_regex: false };
const endToken = {
  content: END_TEXT,
  single_word: false,
  lstrip: false,
  rstrip: false,
  normalized: false,
  special: true,
};

/** The same tokenizer in Hugging Face's format, so that checkpoints load in transformers. */
export const BYTE_TOKENIZER_FILES = {
  'tokenizer.json': JSON.stringify({
    version: '1.0',
    added_tokens: [{ id: BYTE_END_ID, ...endToken }],
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: 'BPE', vocab: byteVocabulary(), merges: [] },
  }),
  'tokenizer_config.json': JSON.stringify({
    tokenizer_class: 'PreTrainedTokenizerFast',
    eos_token: END_TEXT,
    pad_token: END_TEXT,
  }),
};

function encode(text: string): number[] {
  const ids: number[] = [];
  // ASCII is its own UTF-8, which spares the lab's many short texts a buffer each.
  while (ids.length < text.length && text.charCodeAt(ids.length) < 0x80) ids.push(text.charCodeAt(ids.length));
  if (ids.length === text.length && !text.includes(END_TEXT)) return ids;
  return text.split(END_TEXT).flatMap((piece, index) => [...(index > 0 ? [BYTE_END_ID] : []), ...Buffer.from(piece)]);
}

export const byteTokenizer: Tokenizer = {
  size: BYTE_END_ID + 1,
  stopIds: [BYTE_END_ID],
  endId: BYTE_END_ID,
  specialTexts: [END_TEXT],
  renderPrompt: plainPrompt,
  encodePrompt: (prompt) => encode(plainPrompt(prompt)),
  encode,
  encodeStart: encode,
  encodeFollowing: encode,
  addedText: (id) => (id === BYTE_END_ID ? END_TEXT : undefined),
  decode: (ids) => Buffer.from(ids.filter((id) => id !== BYTE_END_ID)).toString(),
};
