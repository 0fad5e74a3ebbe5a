import { sandboxOption } from '../../code/settings.js';
import { definePart, Options } from '../define.js';
import { oneText } from '../shared/episode/protocol.js';

export default definePart({
  seam: 'tool',
  type: 'python',
  summary:
    'Runs a Python program in the sandbox, and shows what it prints and the value of its last expression. ' +
    'Nothing lasts from one call to the next.',
  options: Options({ sandbox: sandboxOption('Laid over `dataset.sandbox`.') }),
  async create({ sandbox }) {
    const [{ failureOf }, { requireSandbox, runScript }] = await Promise.all([
      import('../../code/python.js'),
      import('../../code/sandbox.js'),
    ]);
    return {
      preflight: ({ problems }) => requireSandbox({ ...problems.at(0)?.sandbox, ...sandbox }),
      functions: [
        {
          name: 'python',
          description: 'Runs a Python program and returns what it prints. Each call starts afresh.',
          parameters: oneText('code', 'The program.'),
          async call({ code }, { problem, signal }) {
            const settings = { ...problem.sandbox, ...sandbox };
            await requireSandbox(settings);
            const program = (code as string).trim().replace(/^```\w*\r?\n|\n?```$/g, '');
            const exit = await runScript({ role: 'run_script', program, echo: true }, settings, signal);
            const printed = exit.stdout.trimEnd();
            if (exit.ok) return printed || '(no output)';
            // The cause comes first, as a long observation loses its end.
            return { text: [failureOf(exit), printed].filter(Boolean).join('\n'), failed: true };
          },
        },
      ],
    };
  },
});
