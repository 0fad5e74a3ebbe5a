// The system calls that sandboxed code is denied, as a classic BPF program for `bwrap --seccomp`.

/** Their numbers on x86-64 and on Arm. */
const DENIED: Record<string, [x64: number, arm64?: number]> = {
  // One process, since each child would get limits of its own.
  fork: [57],
  vfork: [58],
  // It stays in the group that is killed, and dies with its parent.
  setsid: [112, 157],
  setpgid: [109, 154],
  prctl: [157, 167],
  // A network namespace does not cover every kind of socket.
  socket: [41, 198],
  io_uring_setup: [425, 425],
  // Memory that RLIMIT_AS does not count.
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  shmget: [29, 194],
  semget: [64, 190],
  msgget: [68, 186],
  mq_open: [240, 180],
  // The user's keyrings.
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  // Ways to more of the kernel.
  unshare: [272, 97],
  setns: [308, 268],
  ptrace: [101, 117],
  bpf: [321, 280],
  perf_event_open: [298, 241],
  userfaultfd: [323, 282],
  syslog: [103, 116],
};

/** `clone` may only start a thread. A filter cannot read `clone3`'s flags, so the C library is told that there is none. */
const [CLONE, CLONE3, CLONE_THREAD] = [[56, 220] as const, 435, 0x10000];

const ARCHITECTURES: Record<string, { audit: number; column: 0 | 1 }> = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
};

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_SET, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [NUMBER_AT, ARCHITECTURE_AT, FLAGS_AT] = [0, 4, 16];
const [ALLOW, NOT_PERMITTED, NO_SUCH_CALL] = [0x7fff0000, 0x00050001, 0x00050026];
/** From here on, the numbers are the x32 interface's names for the same calls. */
const X32 = 0x40000000;

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

/** Undefined on a processor whose numbers are not known here. */
export function seccompFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const deny: Instruction = [RETURN, 0, 0, NOT_PERMITTED];
  const numbers = Object.values(DENIED).flatMap((pair) => pair[architecture.column] ?? []);
  const program: Instruction[] = [
    [LOAD, 0, 0, ARCHITECTURE_AT],
    [IF_EQUAL, 1, 0, architecture.audit],
    deny,
    [LOAD, 0, 0, NUMBER_AT],
    [IF_AT_LEAST, 0, 1, X32],
    deny,
    ...numbers.flatMap((number): Instruction[] => [[IF_EQUAL, 0, 1, number], deny]),
    [IF_EQUAL, 0, 1, CLONE3],
    [RETURN, 0, 0, NO_SUCH_CALL],
    [IF_EQUAL, 0, 3, CLONE[architecture.column]],
    [LOAD, 0, 0, FLAGS_AT],
    [IF_SET, 1, 0, CLONE_THREAD],
    deny,
    [RETURN, 0, 0, ALLOW],
  ];
  const bytes = Buffer.alloc(8 * program.length);
  program.forEach(([code, skipIfTrue, skipIfFalse, operand], at) => {
    bytes.writeUInt16LE(code, 8 * at);
    bytes.set([skipIfTrue, skipIfFalse], 8 * at + 2);
    bytes.writeUInt32LE(operand, 8 * at + 4);
  });
  return bytes;
}
