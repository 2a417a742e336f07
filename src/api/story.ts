// What somebody needs to know first about a rollout or one of its attempts. The dashboard and the CLI share these words.
import type { Verdict } from "./verdict.ts";

export type Tone = Verdict | "running" | "stopped";

/** Whether customers were harmed, from the worst answer to the best. */
export const harmAnswers = ["Yes", "Possibly", "Not known", "None seen", "No"] as const;

export interface HarmAnswer {
  revision: string;
  answer: (typeof harmAnswers)[number];
  tone: Tone;
  detail: string;
  /** The first finding, or else what gave reason to doubt. */
  evidence?: string;
}

export interface Story {
  title: string;
  tone: Tone;
  happened: string;
  /** For each revision that the story is about, the worst first. */
  harms: HarmAnswer[];
  next?: string;
}
