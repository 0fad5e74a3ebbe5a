// The Python of a model card that asks the model as `rlr generate --prompt` does, with the same prompt ids.
import { stopsOf } from '../eval/stops.js';
import { framed, wordingOf } from '../generate/prompts.js';
import { asMessages, plainPrompt, withGuide } from '../model/as-content.js';
import { MARK } from '../model/chat.js';
import { compileTemplate } from '../model/chat-template.js';
import { chatTemplateOf } from '../model/tokenizer.js';
import { isRecord } from '../util/collections.js';
import { redactText } from './redact.js';
import type { Subject } from './subject.js';

const KEYWORDS: Record<string, string> = { true: 'True', false: 'False', null: 'None' };

/** JSON as Python, with the variable `prompt` wherever a string has MARK. */
function literal(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(/"(?:[^"\\]|\\.)*"|true|false|null/g, (token) => {
    const pieces = KEYWORDS[token] ? undefined : (JSON.parse(token) as string).split(MARK);
    const terms = pieces?.flatMap((piece) => ['prompt', JSON.stringify(redactText(piece))]).slice(1);
    return terms ? terms.filter((term) => term !== '""').join(' + ') || '""' : KEYWORDS[token]!;
  });
}

const call = (name: string, ...given: string[]): string => `${name}(\n${given.map((one) => `    ${one},\n`).join('')})`;

/** A template would take today's date, where in rlr it always sees the same one. */
function pinningDate(files: Subject['source']['files']): string[] {
  const config = JSON.parse(files['tokenizer_config.json'] ?? '{}') as Record<string, unknown>;
  const calls = new Set(
    chatTemplateOf(config, files['chat_template.jinja'])?.match(/strftime_now\((["'])[%\w ,:-]*\1\)/g),
  );
  return [...calls].map((now) => {
    const pinned = `'${compileTemplate(`{{ ${now} }}`)({ messages: [] })}'`;
    return `tokenizer.chat_template = tokenizer.chat_template.replace(${literal(now)}, ${literal(pinned)})`;
  });
}

function encoding({ source: { tokenizer, files }, training }: Subject): string[] {
  const wording = training ? wordingOf(training) : { reading: {} };
  const prompt = framed(MARK + (wording.guide ?? ''), wording);
  if (!tokenizer.chat) return [`inputs = tokenizer(${literal(plainPrompt(prompt))}, return_tensors="pt")`];
  const setting = training?.stage.model.chat;
  const variables: Record<string, unknown> = { ...(isRecord(setting) && setting), ...wording.variables };
  if (wording.tools) variables.tools = wording.tools;
  let messages = asMessages(prompt).map(({ role, content }) => ({ role, content }));
  if (Array.isArray(variables.tools) && !tokenizer.chat.takesTools) {
    messages = withGuide(messages, variables.tools);
    delete variables.tools;
  }
  const keyword = ([name, value]: [string, unknown]): string =>
    name === 'tools'
      ? 'tools=tools'
      : /^[a-z]+(_[a-z]+)+$/.test(name)
        ? `${name}=${literal(value)}`
        : `**${literal({ [name]: value })}`;
  return [
    ...pinningDate(files),
    `messages = [\n${messages.map(({ role, content }) => `    {"role": "${role}", "content": ${literal(content)}},\n`).join('')}]`,
    ...('tools' in variables ? [`tools = ${literal(variables.tools, 4)}`] : []),
    call(
      'inputs = tokenizer.apply_chat_template',
      'messages',
      ...Object.entries(variables).map(keyword),
      'add_generation_prompt=True',
      'return_dict=True',
      'return_tensors="pt"',
    ),
  ];
}

/** It follows the lines that load `tokenizer` and `model`. */
export function askingSnippet(subject: Subject): string {
  const { source, training } = subject;
  const stops = training ? [...(stopsOf(training.stage) ?? []), ...(wordingOf(training).turnStops ?? [])] : [];
  const isPenalised = source.files['generation_config.json']?.includes('repetition_penalty');
  return [
    'prompt = "Your prompt here"',
    ...encoding(subject),
    call(
      'output = model.generate',
      '**inputs',
      'max_new_tokens=512',
      'do_sample=False',
      ...(isPenalised ? ['repetition_penalty=1.0'] : []),
      ...(stops.length > 0 ? [`stop_strings=${literal(stops)}`, 'tokenizer=tokenizer'] : []),
    ),
    'print(tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))',
  ].join('\n');
}
