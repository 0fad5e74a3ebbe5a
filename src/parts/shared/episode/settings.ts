// The recipe keys that every environment takes.
import type { Static } from '@sinclair/typebox';
import { Choice, Count, Options, Type } from '../../options.js';

export const episodeSettings = Options({
  max_turns: Count(4, 'The most turns that the policy writes. Tools that it calls in the last are not run.', 1 << 20),
  turn_tokens: Count(
    256,
    'The longest turn. `rollout.max_tokens` caps a whole episode, observations included.',
    1 << 20,
  ),
  observation_tokens: Count(
    512,
    "A longer result or observation is cut, and so are one turn's results together.",
    1 << 20,
  ),
  protocol: Choice(['auto', 'chat', 'tags'], {
    default: 'auto',
    description:
      "`chat` makes turns messages of the model's chat template, with calls in JSON or XML. `tags` keeps an episode in one " +
      'completion, with calls as `<name>...</name>`. `auto` is `chat` where there is a template, unless it takes no tools.',
  }),
  frame: Type.String({
    pattern: '\\{text\\}',
    examples: ['<result>{text}</result>'],
    default: '\n<result>{text}</result>\n',
    description: 'How `tags` shows a result or an observation.',
  }),
  describe_tools: Type.Boolean({ default: true, description: 'Adds the tools, and how to call them, to each prompt.' }),
  concurrency: Count(32, 'The most episodes that wait for a tool or the environment at once.', 1 << 20),
  open_episodes: Count(512, 'The most episodes between `reset` and `close` at once.', 1 << 20),
});

export type EpisodeSettings = Static<typeof episodeSettings>;
