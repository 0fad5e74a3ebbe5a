const SHORTEST_REST_MS = 500;
const SHARE_OF_A_CORE = 0.1;

/** In milliseconds: how long to leave the store alone, so that watching a run takes little of the machine from it. */
export function restAfter(began: NodeJS.CpuUsage): number {
  const { user, system } = process.cpuUsage(began);
  return Math.max(SHORTEST_REST_MS, (user + system) / 1000 / SHARE_OF_A_CORE);
}
