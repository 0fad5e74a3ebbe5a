// Small templates and the text that Python's Jinja makes of them, or null where it raises. A peer test confirms each.
import { frozen } from './frozen.js';

const t = String.raw;

export const VARIABLES = frozen({
  messages: [{ role: 'assistant', content: null, reasoning: 'Hm.' }],
  row: { b: true, C: null, a: [0.5, "it's", {}], items: 2 },
  people: [{ name: 'bo', age: 3 }, { name: 'Al', age: 3 }, { name: 'al' }],
});

export const RULES = frozen({
  'values print as in Python': [
    ['{{ row }}', `{'b': True, 'C': None, 'a': [0.5, "it's", {}], 'items': 2}`],
    ["{{ none }} {{ false | string }} {{ 'a' ~ none ~ nothing ~ [true] }}", 'None False aNone[True]'],
    ["{{ [1, none, true, 2.0] | join('/') }} {{ ('a', 1) }}", "1/None/True/2.0 ('a', 1)"],
    [t`{{ ['\'"\n\\', '\x7f\xa0é\u200b🚆 '] }}`, t`['\'"\n\\', '\x7f\xa0é\u200b🚆 ']`],
    ['{{ 4 / 2 }} {{ 1 / 100000 }} {{ 0.0001 }} {{ 10.0 ** 16 }} {{ 3 | float }}', '2.0 1e-05 0.0001 1e+16 3.0'],
  ],
  'tojson is json.dumps': [
    ['{{ row | tojson }}', `{"b": true, "C": null, "a": [0.5, "it's", {}], "items": 2}`],
    ["{{ row | tojson(sort_keys=true, separators=(',', ':')) }}", `{"C":null,"a":[0.5,"it's",{}],"b":true,"items":2}`],
    ['{{ {1: [1.0, []]} | tojson(indent=1) }}', '{\n "1": [\n  1.0,\n  []\n ]\n}'],
    ["{{ 'é<' | tojson }} {{ 'é🚆' | tojson(ensure_ascii=true) }}", t`"é<" "\u00e9\ud83d\ude86"`],
    ['{{ nothing | tojson }}', null],
  ],
  'operators have the meanings and the order of Python': [
    ["{{ '1' == 1 }} {{ '' == 0 }} {{ nothing == none }} {{ [{}] == [{}] }}", 'False False False True'],
    ["{{ 1 == 1.0 }} {{ none in [none] }} {{ 'a' in nothing }} {{ 'B' < 'a' }}", 'True True False True'],
    ["{{ 'a' + 1 ~ 2 ~ 3 }} {{ (1 + 2) ~ 3 }} {{ 3 > 2 > 1 }} {{ (3 > 2) > 1 }}", 'a123 33 True False'],
    ["{{ -7 % 3 }} {{ -7 // 2 }} {{ '-' * 3 }} {{ 2 * [0] }} {{ [] or 0.0 or 'a' }}", '2 -4 --- [0, 0] a'],
    ...["'a' + 1", "'a' + row.a", "'a' + nothing", "'a' in none", '1 // 0'].map((wrong) => [`{{ ${wrong} }}`, null]),
  ],
  'text that is added to safe text is escaped': [
    [`{{ '<' + '&' | safe + '"' ~ 1 }} {{ '<' ~ '&' | safe }} {{ "'" | e + '>' }}`, '&lt;&&#34;1 <& &#39;&gt;'],
    ["{{ nothing + 'a' | safe }}", null],
  ],
  'a missing value is empty, but has no members': [
    ['{{ nothing | length }}{{ nothing | trim }}{{ none.a }}{% for a in nothing %}!{% endfor %}', '0'],
    [
      "{{ nothing | default('a') }} {{ none | default('a') }} {{ '' | d('a', true) }} {{ row.get('z') }}",
      'a None a None',
    ],
    ['{{ nothing.a }}', null],
    ['{% for a in none %}{% endfor %}', null],
  ],
  'tests take arguments': [
    ['{{ row.b is sameas true }} {{ 1 is not sameas row.b }} {{ 6 is divisibleby(4) or 3 is odd }}', 'True True True'],
    [
      '{{ row is iterable }} {{ nothing is iterable }} {{ none is iterable }} {{ true is number }}',
      'True True False True',
    ],
  ],
  'filters take any list, and some give a generator': [
    ["{{ people | sort(attribute='name') | map(attribute='name') | unique | map('upper') | join }}", 'ALBO'],
    [
      "{{ people | selectattr('age', 'eq', 3) | list | length }} {{ row | reject('in', 'ab') | list }}",
      "2 ['C', 'items']",
    ],
    ["{{ row | dictsort | map('first') | join }} {{ [2, 3, 1] | max }} {{ 'ab' | reverse }}", 'abCitems 3 ba'],
    ["{{ '3.7' | int }} {{ '3 m' | int(-1) }} {{ -2.0 | abs }} {{ [] | first is defined }}", '3 -1 2.0 False'],
    ['{{ 1 if [] | select else 0 }}', '1'],
    ['{{ [1] | select | length }}', null],
  ],
  'a dot finds a method first, and brackets an item': [
    ["{{ row['items'] }} {{ row.items() | length }} {{ row.a.0 }} {{ row.a[-1] }} {{ row[0] }}", '2 4 0.5 {} '],
    ['{{ row.a.append(1) }}', null],
  ],
  'text is counted in code points': [
    ["{{ 'a🚆b' | length }} {{ 'a🚆b'[1] }} {{ 'a🚆b'[:2] }} {{ 'a🚆b'.find('b') }}", '3 🚆 a🚆 2'],
    ["{{ 'abcde'[::-1] }} {{ 'abcde'[3:0:-2] }} {{ 'abcde'[-2:] }} {{ '🚆🚇🚆'.strip('🚆') }}", 'edcba db de 🚇'],
  ],
  'text has the methods of Python': [
    [t`{{ ' a\x1fb c '.split(none, 1) }} {{ 'a.b.c'.rsplit('.', maxsplit=1) }}`, "['a', 'b c '] ['a.b', 'c']"],
    ["{{ 'aaa'.replace('a', '$&', 2) }} {{ 121 | replace(1, none) }} {{ 'aXa'.count('a') }}", '$&$&a None2None 2'],
    [`{{ 'aB c' | capitalize }} {{ "it's A-b".title() }} {{ "it's A-b" | title }}`, "Ab c It'S A-B It's A-B"],
    ["{{ '{}{{{a}'.format(none, a=1) }} {{ '-'.join('ab') }} {{ 'ab'.endswith(('c', 'b')) }}", 'None{1 a-b True'],
    [t`{{ 'a\n\nb\r\n' | indent(2, first=true) }}`, '  a\n\n  b\n'],
  ],
  'a turn of a loop forgets its variables, and keeps its text': [
    ['{% set a = 0 %}{% for b in [1, 2] %}{{ a }}{% set a = b %}{% endfor %}{{ a }}', '000'],
    ["{% for a in 'abc' %}{{ a }}{% if loop.first %}{% continue %}{% endif %}!{% break %}{% endfor %}", 'ab!'],
    [
      '{% for a, b in row | items if b %}{{ loop.revindex }}{% endfor %}{% for a in [] %}{% else %}!{% endfor %}',
      '321!',
    ],
  ],
  'macros take defaults, names and a caller': [
    ['{% macro f(a, b=a) %}{{ a }}{{ b }}{% endmacro %}{{ f(1) }} {{ f(b=2) }} {{ f(*[3], **dict(b=4)) }}', '11 2 34'],
    ['{% macro f() %}<{{ caller(1) }}>{% endmacro %}{% call(a) f() %}{{ a }}{% endcall %}', '<1>'],
  ],
  'the lines of blocks vanish, but not in a string': [
    ['  {% if true %}\n  a\n  {# b #}\n {{ 1 }} {% endif %}\n.\n', '  a\n 1 .'],
    ["{{ 'a %}\n  {% b' }} -}\n.", 'a %}\n  {% b -}\n.'],
    ['a {%- generation %}\n{% set b = 1 %}{{ b }}\n  {% endgeneration -%} {{ b }}.', 'a1\n.'],
  ],
  'a message loses its null fields, and its reasoning has both names': [
    ['{{ messages[0] | list | sort }}', "['reasoning', 'reasoning_content', 'role', 'thinking']"],
  ],
});
