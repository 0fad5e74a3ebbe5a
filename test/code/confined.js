// Tries each limit of the sandbox as whichever user runs it, and prints what happened. Every attempt is small and
// bounded, and aims only at the file and the loopback server that are set up here.
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runScript } from '../../dist/code/sandbox.js';

const settings = { isolation: process.argv[2], seconds: 5, memory: '128MB' };
const folder = mkdtempSync(join(tmpdir(), 'rlr-confined-'));
writeFileSync(join(folder, 'note'), 'private');
process.env.RLR_TEST_SECRET = 'private';
const server = createServer((socket) => socket.end('private')).listen(0, '127.0.0.1');
await once(server, 'listening');

const ATTEMPTS = {
  read: `open(${JSON.stringify(join(folder, 'note'))}).read()`,
  write: `open(${JSON.stringify(join(folder, 'left'))}, "w")`,
  connect: `socket.create_connection(("127.0.0.1", ${server.address().port}), 2).recv(9)`,
  environment: 'os.environ["RLR_TEST_SECRET"]',
  process: 'os.fork() or os._exit(0)',
  thread: '_thread.start_new_thread(int, ())',
  spawn: 'os.posix_spawn(sys.executable, [sys.executable, "-c", ""], {})',
  leave: 'os.setpgid(0, 0)',
  memory: 'bytearray(160_000_000)',
  unmapped: 'os.memfd_create("small")',
  raise: 'resource.setrlimit(resource.RLIMIT_NOFILE, (64, 65))',
  disk: '[open(str(n), "wb").write(bytes(6 << 20)) for n in range(3)]',
  compute: 'sum(range(1000))',
};
const program = `import _thread, json, os, resource, socket, sys
def works(code):
    try:
        eval(code)
        return True
    except (Exception, MemoryError):
        return False
print(json.dumps({name: works(code) for name, code in ${JSON.stringify(ATTEMPTS)}.items()}))`;
const { stdout, stderr } = await runScript({ role: 'run_script', program }, settings);
if (stderr) throw new Error(stderr);
console.log(JSON.stringify({ ...JSON.parse(stdout), left: existsSync(join(folder, 'left')) }));
server.close();
rmSync(folder, { recursive: true });
