import { setFlagsFromString } from "node:v8";

/** Our garbage is short-lived, and a young generation that grows to hold it costs 25 MiB on Node 20 and 100 on Node 24. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}
