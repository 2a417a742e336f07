import { createLogUpdate } from "log-update";
import { plain } from "../../reports/plain.ts";
import { isTerminal } from "../output/streams.ts";

const frameMs = 100;

/** One line on standard error that redraws itself. Off a terminal it shows nothing. */
export function statusLine(): { show(text: () => string): void; clear(): void } {
  const update = isTerminal(process.stderr) ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  let drawnAt = Number.NEGATIVE_INFINITY;
  return {
    show(text): void {
      if (!update || performance.now() - drawnAt < frameMs) return;
      drawnAt = performance.now();
      update(plain(text()));
    },
    clear: () => update?.clear(),
  };
}
