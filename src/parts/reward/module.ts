import { fileURLToPath } from 'node:url';
import { definePart, Options, Path } from '../define.js';
import { batchingOptions } from '../shared/external/options.js';
import { stepOptions } from '../shared/external/steps.js';

export default definePart({
  seam: 'reward',
  type: 'module',
  summary: 'Calls your own JavaScript or TypeScript function, in worker processes.',
  options: Options({
    source: Path('export', { description: 'The file and its exported function, as `brevity.ts:score`.' }),
    ...stepOptions,
    ...batchingOptions(2, 'The most processes at once. Each loads the file for itself.'),
  }),
  async create(options, { name }) {
    const { createProcessReward } = await import('../shared/external/process-reward.js');
    const worker = fileURLToPath(new URL('../shared/external/module-worker.js', import.meta.url));
    return createProcessReward(
      {
        command: process.execPath,
        args: ['--enable-source-maps', worker],
        request: (completions, { step, totalSteps, maxTokens }) => ({
          completions,
          context: { step, totalSteps, maxTokens },
        }),
      },
      options,
      name,
    );
  },
});
