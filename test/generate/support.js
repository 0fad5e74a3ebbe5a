import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { familyFolder } from '../support/families.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';

const END = JSON.parse(BYTE_TOKENIZER_FILES['tokenizer_config.json']).eos_token;

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
export const rowsIn = (file) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** The ids of `chatModel` as text, with | for the end of a turn. */
export const spelled = (ids) => Buffer.from(ids.map((id) => (id === 256 ? '|'.charCodeAt(0) : id))).toString();

/** Gives a model that has one token for each byte a chat template. */
export function chatModel(folder = familyFolder('llama3', { max_position_embeddings: 512 })) {
  const turns = `{% for m in messages %}{{ m.role }}:{{ m.content }}${END}{% endfor %}`;
  writeFileSync(join(folder, 'chat_template.jinja'), `${turns}{% if add_generation_prompt %}assistant:{% endif %}`);
  return folder;
}
