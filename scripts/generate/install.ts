import { execFileSync } from "node:child_process";
import { parseAllDocuments, stringify } from "yaml";
import { messageOf } from "../../src/base/errors.ts";

const header = `# Made by \`npm run generate\` from helm/smokegate. Do not edit.
# It names no namespace: the controller serves the one that you apply it to.
`;

const placeholder = "plain-install-namespace";

/** A RoleBinding's subject with no namespace is looked up in the binding's own. */
function withoutHelmOrNamespace(key: string, value: unknown): unknown {
  return key === "app.kubernetes.io/managed-by" || key.startsWith("helm.sh/") || value === placeholder
    ? undefined
    : value;
}

function helmTemplate(): string {
  try {
    return execFileSync("helm", ["template", "smokegate", "helm/smokegate", "--namespace", placeholder], {
      encoding: "utf8",
    });
  } catch (error) {
    throw new Error(`cannot render the chart; is helm on the PATH? ${messageOf(error)}`);
  }
}

function render(): string {
  const objects = parseAllDocuments(helmTemplate())
    .map((document) => JSON.parse(JSON.stringify(document.toJS(), withoutHelmOrNamespace)))
    // A ClusterRoleBinding would have to name the namespace.
    .filter((object) => object !== null && !object.kind.startsWith("ClusterRole"));
  return header + objects.map((object) => stringify(object, { lineWidth: 120, version: "1.1" })).join("---\n");
}

export const installFile = { path: "manifests/install.yaml", render };
