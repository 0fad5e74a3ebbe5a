// `rlr show --follow`: a screen that is redrawn on a terminal, and otherwise a line for each step and evaluation.
import { follow } from '../report/follow.js';
import { currentStage } from '../report/history.js';
import type { History } from '../report/history.js';
import { showStage } from '../report/show.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';
import { describeEvent, describeScreen } from './views/follow.js';
import { describeRun, heading } from './views/show.js';

const [OTHER_SCREEN, USUAL_SCREEN] = ['\x1b[?1049h', '\x1b[?1049l'];
const [HOME, CLEAR_LINE, CLEAR_BELOW] = ['\x1b[H', '\x1b[K', '\x1b[J'];

type Changes = ReturnType<typeof follow>;
const shown = (history: History) => showStage(history, currentStage(history).stage.name);

/** It draws on the terminal's other screen, and leaves what `rlr show` would on the usual one. */
async function onScreen(changes: Changes, flags: CommonFlags): Promise<void> {
  const { stdout } = process;
  let latest: History | undefined;
  let isOpen = false;
  const draw = (): void => {
    const lines = describeScreen(latest!, shown(latest!), flags, stdout);
    stdout.write(HOME + lines.map((line) => line + CLEAR_LINE).join('\n') + CLEAR_BELOW);
  };
  try {
    for await (const { history } of changes) {
      latest = history;
      if (history.status !== 'running') break;
      if (!isOpen) stdout.on('resize', draw).write(OTHER_SCREEN);
      isOpen = true;
      draw();
    }
  } finally {
    if (isOpen) stdout.off('resize', draw).write(USUAL_SCREEN);
    if (latest) print(flags, shown(latest), (result) => describeRun(result, flags));
  }
}

async function byLine(changes: Changes, flags: CommonFlags): Promise<void> {
  let isRead = true;
  // As in `rlr show --follow | head`.
  process.stdout.once('error', () => (isRead = false));
  for await (const { history, events } of changes) {
    if (!isRead) return;
    for (const event of events) print(flags, event, () => [describeEvent(event, history)]);
    if (history.status === 'running') continue;
    const result = shown(history);
    const { run, stage, status, error, warnings } = result;
    print(flags, { event: 'end', run, stage, status, error, warnings }, () => [
      ...warnings.map(({ message }) => `Warning: ${message}`),
      ...heading(result, flags),
    ]);
  }
}

export async function followRun(run: string | undefined, flags: CommonFlags): Promise<void> {
  const { signal } = await superviseInTerminal({ saves: false });
  const redraws = process.stdout.isTTY && process.env.TERM !== 'dumb' && !flags.json;
  return (redraws ? onScreen : byLine)(follow({ ...flags, run, signal }), flags);
}
