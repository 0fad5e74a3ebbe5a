// Writes made-up support tickets: tickets.csv, and new-tickets.csv, whose complaints and urgent phrases are worded differently.
import { writeFileSync } from 'node:fs';
import { between, pick, random, word } from '../chance.js';

// The last two wordings of each list are kept for new-tickets.csv.
const COMPLAINTS = {
  billing: [
    'I was charged twice for $it.',
    'The invoice for $it shows the wrong amount.',
    'My refund for $it has not come.',
    'My card was declined when I paid for $it.',
    'The discount was not applied to $it.',
    'You took too much money for $it.',
    'I need a receipt with the tax on $it.',
  ],
  shipping: [
    'I am still waiting for $it to arrive.',
    'The tracking page for $it has not changed in a week.',
    'The courier left $it at the wrong address.',
    'Can you deliver $it to my office instead?',
    'The parcel with $it seems to be lost.',
    'Nobody has brought $it to my door yet.',
    'When will you send out $it?',
  ],
  repairs: [
    'I cannot get $it to turn on.',
    'There is a crack in $it.',
    'After two days $it stopped working.',
    'A strange noise comes from $it.',
    'The power button on $it is broken.',
    'Smoke came out of $it this morning.',
    'Whenever I plug in $it, it shuts down.',
  ],
};
const URGENT = [
  'This is urgent!',
  'Please fix this today.',
  'I need an answer right now.',
  'It cannot wait.',
  'Help me as soon as possible.',
  'I must hear back within the hour.',
  'Please hurry!',
];
const CALM = [
  '',
  'No rush.',
  'Whenever you have time.',
  'Thanks in advance.',
  'Next week is fine.',
  '',
  'Take your time.',
];
const PRODUCTS = [
  'kettle',
  'lamp',
  'printer',
  'fan',
  'toaster',
  'monitor',
  'blender',
  'speaker',
  'heater',
  'camera',
  'drill',
  'router',
];

function ticket(wordings) {
  const [team, product] = [pick(Object.keys(COMPLAINTS)), pick(wordings(PRODUCTS))];
  const [urgent, order] = [random() < 0.4, random() < 0.75 ? between(1000, 99999) : null];
  const text = [
    word('{|Hello,|Hi there.|Good morning.}'),
    word(pick(wordings(COMPLAINTS[team])), { it: word(`{my|the|our new} ${product}`) }),
    random() < 0.3 && word(`{Call me on 555-${between(1000, 9999)}.|I paid ${between(20, 400)} euros.}`),
    order && word(`{Order|My order is|The order number is|It was order} {|#}${order}.`),
    pick(wordings(urgent ? URGENT : CALM)),
  ];
  return `"${text.filter(Boolean).join(' ')}",${team},${product},${order},${urgent}\n`;
}

const write = (file, length, wordings) =>
  writeFileSync(file, `ticket,team,product,order,urgent\n${Array.from({ length }, () => ticket(wordings)).join('')}`);

write('tickets.csv', 700, (all) => all.slice(0, -2));
write('new-tickets.csv', 200, (all) => all.slice(-2));
