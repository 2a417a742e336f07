import { setFlagsFromString } from "node:v8";

/** Our garbage is short-lived, and a young generation that grows to hold it costs 25 MiB on Node 20 and 100 on Node 24. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** V8 lets a busy heap grow to four times what is live before it collects, which a pod has no room for. */
export function collectOften(): void {
  setFlagsFromString("--heap-growing-percent=30");
}
