import { asText, isObject } from "../../../base/json.ts";
import { type Fields, objectOf, objectsOf, stringOf } from "../fields.ts";

const kinds = { task: "task", message: "message", statusUpdate: "status-update", artifactUpdate: "artifact-update" };

/** Version 0.3 names a result's kind in it, and 1.0 wraps the result in a key. */
export function unwrap(result: Fields): { kind: string | undefined; value: Fields } {
  for (const [key, kind] of Object.entries(kinds)) {
    const wrapped = result[key];
    if (result.kind === kind) return { kind, value: result };
    if (result.kind === undefined && isObject(wrapped)) return { kind, value: wrapped };
  }
  return { kind: result.kind === undefined ? kindByShape(result) : undefined, value: result };
}

/** Servers leave out a field that has its default value, and the clients do not mind. */
function kindByShape({ parts, artifact, status, id }: Fields): string | undefined {
  if (Array.isArray(parts)) return kinds.message;
  if (isObject(artifact)) return kinds.artifactUpdate;
  if (!isObject(status)) return undefined;
  return id === undefined ? kinds.statusUpdate : kinds.task;
}

/** In the spelling of 0.3, such as `input-required`. */
export function stateOf(task: Fields | undefined): string {
  const state = stringOf(objectOf(task?.status).state) ?? "unknown";
  return state.replace("TASK_STATE_", "").replaceAll("_", "-").toLowerCase();
}

export function isRunning(task: Fields): boolean {
  return ["submitted", "working"].includes(stateOf(task));
}

/** Of a message or an artifact. A stream splits text anywhere, so nothing goes between the parts. */
export function partsText(holder: unknown): string | undefined {
  const texts = objectsOf(objectOf(holder).parts).map(({ text, data }) => text ?? data);
  const found = texts.filter((text) => text !== undefined);
  return found.length > 0 ? found.map(asText).join("") : undefined;
}

export function applyUpdate(known: Fields | undefined, kind: string | undefined, update: Fields): Fields | undefined {
  if (kind === "task") return update;
  const task = known ?? { id: update.taskId, contextId: update.contextId };
  // As a server does for the task that it would have returned whole.
  const said = kind === "message" ? update : objectOf(update.status).message;
  if (isObject(said)) task.history = [...objectsOf(task.history), said];
  if (kind === "status-update") task.status = update.status;
  else if (kind === "artifact-update") task.artifacts = withArtifact(objectsOf(task.artifacts), update);
  else if (kind !== "message") return known;
  return task;
}

function withArtifact(artifacts: Fields[], update: Fields): Fields[] {
  const artifact = objectOf(update.artifact);
  const known = artifacts.find(({ artifactId }) => artifactId === artifact.artifactId);
  if (!known) return [...artifacts, artifact];
  if (update.append && Array.isArray(known.parts)) known.parts.push(...objectsOf(artifact.parts));
  else Object.assign(known, artifact);
  return artifacts;
}
