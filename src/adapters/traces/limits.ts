const MiB = 1024 * 1024;

export const limits = {
  /** One export, store answer or saved file, after decompression. */
  bodyBytes: 32 * MiB,
  /** All the exports that are being uploaded at one time. */
  uploadBytes: 64 * MiB,
  uploadMs: 60_000,
  /** The latest exports of other traces, held in case one of those turns out to link to a turn. */
  heldBytes: 32 * MiB,
  /** That link to one turn. */
  linkedTraces: 1000,
  /** Spans, attributes and list items in one body. */
  bodyValues: 1_000_000,
  traceSpans: 10_000,
  traceBytes: 16 * MiB,
  /** Of lists and maps within one value. */
  valueDepth: 64,
  /** Of spans beneath spans. */
  spanDepth: 500,
} as const;
