import { spawnSync } from "node:child_process";
import { folder } from "../../test/support/folder.ts";
import { root, smokePath } from "../../test/support/smoke.ts";
import type { Figure } from "../figure.ts";

// Node 20 reads that file at every start, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

function wallMs(args: string[]): number {
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, env });
  if (status !== 0) throw new Error(`${args.join(" ")} exited ${status}: ${stderr}`);
  return performance.now() - start;
}

export async function measure(): Promise<Figure[]> {
  const starter = folder();
  wallMs([smokePath, "init", starter]);
  const rounds = Array.from({ length: 21 }, () => ({
    bare: wallMs(["-e", "0"]),
    version: wallMs([smokePath, "--version"]),
    starter: wallMs([smokePath, "validate", starter]),
    validate: wallMs([smokePath, "validate", "cases"]),
  }));
  return [
    { name: "`node -e 0`", samples: rounds.map(({ bare }) => bare), unit: "ms" },
    {
      name: "`smoke --version` over `node -e 0`",
      samples: rounds.map(({ bare, version }) => version / bare),
    },
    {
      name: "`smoke validate` of the starter suite over `node -e 0`",
      samples: rounds.map(({ bare, starter }) => starter / bare),
    },
    {
      name: "`smoke validate cases` over `node -e 0`",
      samples: rounds.map(({ bare, validate }) => validate / bare),
    },
  ];
}
