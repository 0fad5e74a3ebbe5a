// A right program, an edit that makes it wrong, and tests. The sandbox must agree with plain Python on both.
import { frozen } from '../support/frozen.js';

export const CASES = frozen({
  exceptions: [
    'class Base(Exception): pass\nclass E(Base, KeyError):\n    def __init__(self, n): self.n = n\ndef f(): raise E(3) from OSError(2, "no")',
    ['raise E(3)', 'raise Base(3)'],
    'try:\n    f()\n    assert False\nexcept E as e:\n    assert e.n == 3 and isinstance(e, LookupError) and issubclass(E, Base) and e.__cause__.errno == 2',
  ],
  values: [
    'import collections, datetime, decimal, fractions, re\nclass Day(datetime.date): pass\ndef f(): return Day(2020, 1, 1), datetime.date(2020, 1, 1), decimal.Decimal("1.5"), fractions.Fraction(1, 3), collections.defaultdict(list), re.match("a", "ab"), {1: 2}.keys()',
    ['2020', '2021'],
    'import datetime, decimal, fractions, re\nday, a, b, c, d, m, k = f()\nassert day == a == datetime.date(2020, 1, 1) and b == decimal.Decimal("1.5") and c * 3 == 1\nassert d[0] == [] and isinstance(m, re.Match) and m[0] == "a" and k == {1}',
  ],
  records: [
    'import collections, dataclasses, enum\nP = collections.namedtuple("P", "x y")\nclass C(enum.Enum):\n    R = 1\n@dataclasses.dataclass(order=True)\nclass D:\n    a: int\ndef f(): return P(1, 2), C.R, D(1)',
    ['P(1, 2)', '(1, 2)'],
    'import dataclasses, enum\np, c, d = f()\nassert p.x == 1 and p == (1, 2) and c is C["R"] and list(C) == [c] and isinstance(c, enum.Enum)\nassert d < D(2) and dataclasses.asdict(d) == {"a": 1} and type(d) is D',
  ],
  identity: [
    'def cp(x): return list(x)\ndef same(x): return x',
    ['list(x)', 'x'],
    'x = [[1]]\nx.append(x)\nt = (1, "a b")\nassert cp(x) is not x and cp(x)[0] is x[0] and same(x) is x and same(t) is t',
  ],
  'changes in place': [
    'class Box:\n    def __init__(self, items): self.items = items\n    def add(self, x): self.items["a"].append(x)',
    ['= items', '= {"a": []}'],
    'inner = []\nb = Box(items={"a": inner})\nb.add(1)\ninner.append(2)\nb.add(3)\nassert inner == [1, 2, 3]\nb.items["b"] = {1}\nassert b.items["b"] == {1}',
  ],
  operators: [
    'class V:\n    def __init__(s, x): s.x = x\n    def __add__(s, o): return V(s.x + o.x)\n    def __truediv__(s, k): return V(s.x / k)\n    def __eq__(s, o): return s.x == getattr(o, "x", o)\n    def __hash__(s): return hash(s.x)',
    ['s.x + o.x', 's.x'],
    'assert (V(1) + V(3)) / 2 == V(2) and V(2) == 2 and V(2) != 3 and len({V(1), V(1)}) == 1',
  ],
  'generators and callbacks': [
    'def g(f, node):\n    node.seen = yield f(1)\n    yield 0',
    ['f(1)', '2'],
    'import types\nclass N: pass\ncalls, n = [], N()\nit = g(lambda x: calls.append(x) or 2, n)\nassert isinstance(it, types.GeneratorType) and next(it) == 2 and it.send(5) == 0\nassert calls == [1] and n.seen == 5 and list(it) == []',
  ],
  subclasses: [
    'class A:\n    def __init__(self, n): self.n = n\n    def name(self): return "a"\n    def say(self): return self.name() * self.n',
    ['self.name()', '"a"'],
    'class B(A):\n    def __init__(self): super().__init__(2)\n    def name(self): return super().name() + "b"\nassert B().say() == "abab" and isinstance(B(), A)',
  ],
  globals: [
    'count, STEP = 0, 1\ndef f():\n    global count\n    count += STEP',
    ['+= STEP', '+= 1'],
    'f()\nassert count == 1\nSTEP = 5\nf()\nassert count == 6',
  ],
  'output and mocks': [
    'import time\ndef helper(): return 0\ndef f(log):\n    print(input(), time.time(), helper())\n    log.info("x", n=1)',
    ['n=1', 'n=2'],
    'import contextlib, io\nfrom unittest.mock import Mock, patch\nout, log = io.StringIO(), Mock()\nwith contextlib.redirect_stdout(out), patch("builtins.input", return_value="a"), patch("time.time", lambda: 7), patch("__main__.helper", return_value=1):\n    f(log)\nassert out.getvalue() == "a 7 1\\n" and helper() == 0\nlog.info.assert_called_once_with("x", n=1)',
  ],
  threads: [
    'import threading\nfrom concurrent.futures import ThreadPoolExecutor\ndef each(f, items):\n    with ThreadPoolExecutor(8) as pool: return list(pool.map(f, items))\ndef soon(f): threading.Thread(target=f).start()',
    ['f, items))', 'f, items[1:]))'],
    'import time\nassert each(lambda x: x * x, range(50)) == [x * x for x in range(50)]\ncalls = []\nsoon(lambda: calls.append(1))\nwhile not calls: time.sleep(0.01)',
  ],
  "the tests' nodes, and deep values": [
    'def least(a, b):\n    Node.__lt__ = lambda a, b: a.val < b.val\n    return Node(min(a, b).val)\ndef nest(n):\n    t = ()\n    for i in range(n): t = (i, t)\n    return t',
    ['min(', 'max('],
    'class Node:\n    def __init__(self, val): self.val = val\nassert least(Node(2), Node(1)).val == 1 and nest(900)[0] == 899',
  ],
  unittest: [
    'class E(ValueError): pass\ndef f(x):\n    if x < 0: raise E("negative")\n    return [x]',
    ['raise E', 'raise ValueError'],
    'import unittest\nclass T(unittest.TestCase):\n    def setUp(self): self.x = 1\n    def test_a(self): self.assertEqual(f(self.x), [1])\n    def test_b(self):\n        with self.subTest(), self.assertRaisesRegex(E, "neg"): f(-1)\nunittest.main()',
  ],
});

export const NUMPY = frozen([
  'import numpy as np\ndef f(a):\n    a *= 2\n    return a.T, a.sum()',
  ['a *= 2', 'a = a * 2'],
  'import numpy as np\na = np.ones((2, 3), "float32")\nt, s = f(a)\nassert t.shape == (3, 2) and t.dtype == np.float32 and s == 12 and np.allclose(a, 2)',
]);
