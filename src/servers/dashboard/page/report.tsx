import type { JSX } from "preact";
import type { RunView } from "../views.ts";
import { useFeed } from "./feed.ts";
import { Loaded } from "./states.tsx";

/** Part of the HTML report, whose renderer escapes all text. */
export function Markup({ markup }: { markup: string }): JSX.Element {
  return <div class="report" dangerouslySetInnerHTML={{ __html: markup }} />;
}

export function RunPage({ path }: { path: string }): JSX.Element {
  return (
    <Loaded feed={useFeed<RunView>(`/api${path}`)}>{({ markup }): JSX.Element => <Markup markup={markup} />}</Loaded>
  );
}
