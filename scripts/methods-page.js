// docs/methods.md, from each overlay's `about`.
import { methodsByFamily } from '../bench/league/families.js';
import { RECOMMENDED } from '../bench/league/terms.js';
import { describeBuiltIns } from '../dist/recipe/library.js';
import { code, NOTICE, page, prose } from './markdown.js';

const INTRODUCTION = `# Methods

A method is one paper's change to a recipe, written as an overlay of general [parts](parts.md). It works on your own model and
data. [recipes.md](recipes.md) says how several combine, and [results.md](results.md) what each reaches on its demo.

\`\`\`sh
rlr train lab --with oreal                  # its demo, offline
rlr train mine.yaml --with oreal --dry-run  # shows what it changes, and refuses a recipe that lacks what it needs
rlr train mine.yaml --with oreal --set modifiers.token-credit.warmup=20
\`\`\`

A method leaves the learning rate, the batch and the number of steps to your recipe, and the \`algorithm\` too unless its overlay
names one. Its fidelity is \`code\` if it follows the authors' code, \`paper\` if it follows the paper's text, and \`interpreted\`
if it rests on anything weaker, such as a summary.`;

function entry({ name, title, paper, code: repository, fidelity, demo, needs, differs }) {
  const facts = {
    Paper: prose(paper),
    "Authors' code": prose(repository),
    Fidelity: fidelity,
    Overlay: `[${name}.yaml](../recipes/methods/${name}.yaml)${demo ? `, as in ${code(`rlr train ${demo} --with ${name}`)}` : ''}`,
    Needs: prose(needs),
    Differs: prose(differs),
  };
  const lines = Object.entries(facts).flatMap(([label, text]) => (text ? `- ${label}: ${text.trim()}` : []));
  return [`### ${name}`, `${prose(title)}.`, lines.join('\n')];
}

export function methodsPage() {
  const combined = describeBuiltIns('method').filter(({ name }) => name === RECOMMENDED);
  const families = [{ title: 'Several at once', members: combined }, ...methodsByFamily()];
  const contents = families.map(
    ({ title, members }) => `- **${title}:** ${members.map(({ name }) => `[${name}](#${name})`).join(', ')}`,
  );
  return page(
    NOTICE,
    INTRODUCTION,
    contents.join('\n'),
    families.map(({ title, members }) => [`## ${title}`, members.map(entry)]),
  );
}
