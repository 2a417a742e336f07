/** The incident's timings, at a third of their length. */
export const timings = {
  toolTimeoutMs: 1000,
  slowRefundMs: 1600,
  fastRefundMs: 20,
  settleMs: 2000,
  quietMs: 500,
  exportDelayMs: 100,
} as const;
