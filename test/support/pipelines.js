// Tiny models with the tokenizer pipelines and chat templates of models that cannot be downloaded. Needs the peers.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { familyFolder } from './families.js';
import { frozen } from './frozen.js';
import { peerPython, root } from './needs.js';

export const WORLD_TEXTS = frozen([
  'Ein Zug fährt 120 km in 1,5 Stunden. Wie groß ist seine Geschwindigkeit?',
  'Поезд проехал 1200 км за 15 часов. Какова его скорость?',
  '小明有12345个苹果，吃了５个。还剩几个？りんごは何個ですか。사과는 몇 개입니까?',
  'قطع القطار ١٢٠ كيلومترًا في ساعتين. מה המהירות שלו?',
  'रेलगाड़ी की चाल १२० किमी है। รถไฟวิ่งเร็วเท่าไร Tàu chạy nhanh thế nào?',
  "Area: 12² + ½ of 3,400.75 🙂👩‍👩‍👧 ∑ 𝑥 it's I'LL we'Ve\n\n\t\\frac{a}{b}  \r\n   x = .5 , a != b ",
]);

/** Runs a script of test/peers on JSON, and returns the JSON that it prints. */
export function askPeer(script, request) {
  const options = { input: JSON.stringify(request), maxBuffer: 1 << 28, stdio: 'pipe' };
  return JSON.parse(execFileSync(peerPython, [join(root, 'test/peers', script)], options));
}

let built;

/** The head has more rows than the tokenizer has ids, as Qwen's does. */
export function pipelineFolder(pipeline, family = 'llama3') {
  const corpus = [readFileSync(join(root, 'LICENSE'), 'utf8'), ...WORLD_TEXTS, ...WORLD_TEXTS];
  built ??= askPeer('build_tokenizers.py', [...corpus, readFileSync(join(root, 'docs/grading.md'), 'utf8')]);
  const folder = familyFolder(family, { vocab_size: 1536, eos_token_id: null, max_position_embeddings: 512 });
  for (const [name, text] of Object.entries(built[pipeline])) writeFileSync(join(folder, name), text);
  return folder;
}
