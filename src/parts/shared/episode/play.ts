// One episode under way: it answers each turn of the policy's, and keeps the record.
import { completionText } from '../../../model/completion-text.js';
import type { EndedTurn, Finish, Generation, Tokenizer } from '../../../model/types.js';
import { hideSecrets, secretMask } from '../../../util/secrets.js';
import { asText } from './as-text.js';
import type { Observation, Protocol } from './protocol.js';
import type { EpisodeSettings } from './settings.js';
import type { Toolbox } from './toolbox.js';
import { successOf, textOf } from './turns.js';
import type { Episode, EpisodeContext, Turn, Played } from './types.js';

/** No token is longer, so more text than this for each need not be encoded to be cut. */
const LONGEST_TOKEN = 64;

export interface Table {
  tokenizer: Tokenizer;
  protocol: Protocol;
  toolbox: Toolbox;
  settings: EpisodeSettings;
  likeTrl: boolean;
}

export class Play {
  readonly turns: Turn[] = [];
  private finish: Finish = 'length';
  private length = 0;
  /** The ids before the current turn, or the last of them. */
  private before: readonly number[];

  constructor(
    private readonly table: Table,
    private readonly episode: Episode,
    private readonly situation: EpisodeContext,
    readonly context: number[],
  ) {
    this.before = context;
  }

  /** As the policy is to see them: without secrets, within their limit, and unable to pass for anything but text. */
  private shown(observations: readonly Observation[]): Observation[] {
    const { tokenizer, protocol, settings } = this.table;
    const results = observations.filter(({ from }) => from === 'tool').length;
    return observations.map(({ from, text }) => {
      const limit = Math.ceil(settings.observation_tokens / (from === 'tool' ? results : 1));
      const fences = { tool: [...protocol.fences, 'think'], environment: protocol.fences, warning: [] }[from];
      const safe = asText(secretMask()(text).slice(0, LONGEST_TOKEN * limit), tokenizer, fences);
      const ids = Buffer.byteLength(safe) > limit ? tokenizer.encode(safe) : [];
      return { from, text: ids.length > limit ? tokenizer.decode(ids.slice(0, limit)).replace(/\ufffd+$/, '') : safe };
    });
  }

  /** An error may repeat a key from anywhere. What the policy was asked or wrote itself is none, whatever its form. */
  private complaint({ text }: { text: string }, turn: string): string {
    const open = [JSON.stringify(this.situation.problem.prompt), ...this.turns.map((own) => own.text), turn];
    return hideSecrets(text, open.join('\n'));
  }

  /** The ids to show before the next turn, or null where the episode is over. */
  async respond(turn: EndedTurn): Promise<number[] | null> {
    const given = await this.answer(turn);
    if (given === null) Object.assign(this.turns.at(-1)!, await this.episode.end?.());
    return given;
  }

  private async answer({ tokens, finish, surplus, room }: EndedTurn): Promise<number[] | null> {
    const { tokenizer, protocol, toolbox, settings } = this.table;
    const closed = finish === 'stop' && tokenizer.stopIds.includes(tokens.at(-1)!);
    const text = completionText(tokenizer, this.before, { tokens, finish, surplus });
    const requests = protocol.callsIn(text);
    const isLast = this.turns.length + 1 >= settings.max_turns || room <= 0;
    const calls = isLast ? [] : await toolbox.run(requests, this.situation);
    const reaction = await this.episode.step(text, calls);
    // The environment is not told of calls that were not run, and may have taken the turn for an idle one.
    const isUnjust = isLast && requests.length > 0 && reaction.warning;
    const fair = isUnjust ? { ...reaction, observation: undefined, warning: undefined } : reaction;
    const { observation, reward = null, done, ...notes } = fair;

    const observations = this.shown([
      ...calls.map((call): Observation => ({
        from: 'tool',
        text: call.failed ? this.complaint(call, text) : call.text,
      })),
      ...(observation === undefined
        ? []
        : [{ from: notes.warning ? 'warning' : 'environment', text: observation } as const]),
    ]);
    const [start, end] = [this.length, this.length + tokens.length];
    this.turns.push({
      ...{ start, end, text, reward, ...notes },
      ...(this.table.likeTrl && { likeTrl: true }),
      calls: calls.map((call, at) => ({ ...call, text: observations[at]!.text })),
      observation: observations.map((one) => one.text).join('\n'),
    });

    if (done || (observation === undefined && requests.length === 0)) this.finish = finish;
    if (done || isLast || observations.length === 0) return null;
    const given = protocol.between(observations, closed);
    if (given.length > room) return null;
    [this.length, this.before] = [end + given.length, given];
    return given;
  }

  record({ tokens, logProbs, entropies, trace }: Generation): Played {
    const { turns, context, finish } = this;
    const written = new Uint8Array(tokens.length);
    for (const { start, end } of turns) written.fill(1, start, end);
    const success = successOf(turns);
    const text = textOf(turns);
    return { context, tokens, logProbs, entropies, written, finish, text, turns, success, ...(trace && { trace }) };
  }
}
