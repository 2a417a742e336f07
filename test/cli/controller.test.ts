import { describe, expect, it } from "vitest";
import { settingsFrom } from "../../src/controller/settings.ts";

const flags = {
  jobImage: "smokegate:1",
  listen: "[::1]:8080",
  lease: "smokegate",
  leaseDuration: "15s",
  logLevel: "info",
};

describe("the controller's flags", () => {
  it("give an address and the Lease's duration", () => {
    expect(settingsFrom(flags)).toMatchObject({ host: "::1", port: 8080, leaseMs: 15_000 });
  });

  it.each([
    ["--listen", { listen: "8080" }],
    ["--listen", { listen: "localhost:99999" }],
    ["--lease-duration", { leaseDuration: "15" }],
    ["--namespace", { namespace: ["shop", "a/b"] }],
    ["--job-image", { jobImage: "" }],
    ["--relay-url", { relayUrl: "relay:4318" }],
  ])("are refused by name when %s is wrong", (flag, wrong) => {
    expect(() => settingsFrom({ ...flags, ...wrong })).toThrow(`${flag}: `);
  });
});
