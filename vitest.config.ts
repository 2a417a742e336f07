import { defineConfig } from "vitest/config";

const exclude = ["**/node_modules/**"];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [...exclude, "test/integration/**", "test/e2e/**", "test/compat/**", "test/hosts/**"],
          globalSetup: "test/support/temporary-root.ts",
          // Loading the source anew for each file would take a third of the time.
          isolate: false,
          restoreMocks: true,
          unstubEnvs: true,
          // Most of these tests wait on real sockets and timers, so they leave the processor idle.
          maxWorkers: 3,
          testTimeout: 90_000,
          hookTimeout: 90_000,
        },
      },
      {
        test: {
          name: "integration",
          include: ["test/integration/**/*.test.ts"],
          exclude,
          // Several of these run whole demos, which need most of a core each.
          maxWorkers: 2,
          testTimeout: 300_000,
          hookTimeout: 180_000,
        },
      },
      {
        test: {
          name: "compat",
          include: ["test/compat/**/*.test.ts"],
          exclude,
          fileParallelism: false,
          maxConcurrency: 2,
          testTimeout: 600_000,
        },
      },
      {
        test: {
          name: "hosts",
          include: ["test/hosts/**/*.test.ts"],
          exclude,
          testTimeout: 420_000,
          hookTimeout: 300_000,
        },
      },
      {
        test: {
          name: "e2e",
          include: ["test/e2e/**/*.test.ts"],
          exclude,
          fileParallelism: false,
          maxConcurrency: 6,
          testTimeout: 420_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
