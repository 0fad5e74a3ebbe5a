import type { Static, TObject } from '@sinclair/typebox';
import { Count, NonNegative, OptionalMap, Options, Path, Positive, Type, Whole } from '../../options.js';

export const revisionOption = Type.Optional(
  Type.String({
    description: 'Any label for what is behind the address. Runs share answers and stages only under the same label.',
  }),
);

const serverSchema = Options(
  {
    url: Type.String({ minLength: 1, description: 'The base of its API, such as `http://127.0.0.1:8080/v1`.' }),
    model: Type.Optional(Type.String({ minLength: 1, description: "The server's name for the model." })),
    key_env: Type.Optional(
      Type.String({ minLength: 1, description: 'The environment variable that holds the key, which is never stored.' }),
    ),
    headers: OptionalMap(Type.String(), 'More request headers. `${NAME}` in a value is read from the environment.'),
    body: OptionalMap(
      Type.Unknown(),
      'More fields for each request, such as `reasoning_effort`. A null removes a field.',
    ),
    workers: Count(8, 'The most requests at once.', 1024),
    // Node's fetch waits no longer than this for a response.
    timeout: Positive(120, 'Seconds for one request.', 300),
    retries: Whole(4, 'Further tries after a time-out, a lost connection or HTTP 408, 429 or 5xx.', 20),
    cache: Type.Boolean({ default: true, description: 'Keep its answers, and never ask twice in a run.' }),
    revision: revisionOption,
  },
  { description: 'An OpenAI-compatible server, instead of `model`.' },
);

/** Spread these into the options of any part that asks a judge, and hand them to `Judge.open`. */
export const judgeOptions = {
  model: Type.Optional(
    Path('model', {
      description: 'The judge: `policy`, `reference`, an earlier stage, a run, a folder or a Hugging Face id.',
    }),
  ),
  server: Type.Optional(serverSchema),
  stand_in: Type.Boolean({
    default: false,
    description: "Without `model` or `server`, the lab's exact checker writes the answers in place of an LLM.",
  }),
  system: Type.Optional(Type.String({ description: "The judge's system message." })),
  fence: Type.Boolean({
    default: true,
    description: 'Put the text under judgement between tags. Turn it off for a judge that was trained without them.',
  }),
  temperature: NonNegative(0, "The judge's; 0 is greedy.", 2),
  max_tokens: Count(512, "The judge's longest answer."),
  max_calls: Type.Optional(
    Type.Integer({
      minimum: 0,
      description: 'The run stops rather than ask more often, cached answers aside. `rlr resume` allows as many again.',
    }),
  ),
};

export type ServerSettings = Static<typeof serverSchema>;
export type JudgeSettings = Static<TObject<typeof judgeOptions>>;
