// False alarms and power of `rlr compare`, by simulation. Usage: node bench/statistics.js [simulations]
import { alarmRate, DIFFICULTIES, EFFECTS } from '../test/eval/simulate.js';

const simulations = Number(process.argv[2] ?? 2000);
const SPREADS = [0, 0.02, 0.04, 0.06];

let seed = 0;
const rate = (cell) => alarmRate({ ...cell, simulations, seed: ++seed * 0x9e3779b1 });
const percent = (value) => `${(100 * value).toFixed(1)}%`;
const worst = (cell) => percent(Math.max(...SPREADS.map((spread) => rate({ ...cell, spread }))));
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

console.log(`${simulations} simulations a cell. False alarms are the highest over spreads of ${SPREADS.join(', ')}.\n`);
row('Difficulty', 'Seed effect', 'Samples', 'False alarms, 3 seeds', '10 seeds', '3 against 10', 'Power');
row(...Array(7).fill('---'));
for (const difficulty of Object.keys(DIFFICULTIES)) {
  // On problems that are all alike, the two effects are the same.
  for (const effect of difficulty === 'constant' ? ['additive'] : Object.keys(EFFECTS)) {
    for (const samples of [1, 4]) {
      const model = { difficulty, effect, samples };
      const alarms = ['3,3', '10,10', '3,10'].map((seeds) => worst({ ...model, seeds: seeds.split(',').map(Number) }));
      row(difficulty, effect, samples, ...alarms, percent(rate({ ...model, seeds: [3, 3], spread: 0.02, gap: 0.08 })));
    }
  }
}

console.log('\nFalse alarms in harder cases:');
console.log('2 seeds a side', worst({ seeds: [2, 2] }));
console.log('30 problems, 3 seeds', worst({ seeds: [3, 3], problems: 30 }));
console.log('any of 4 comparisons, 3 seeds', worst({ seeds: [3, 3], comparisons: 4 }));
console.log('3 seeds, spreads of 0 and 0.06', percent(rate({ seeds: [3, 3], spread: [0, 0.06] })));
