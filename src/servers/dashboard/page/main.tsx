import { type JSX, render } from "preact";
import { ListPage } from "./list.tsx";
import { pathOf } from "./parts.tsx";
import { RunPage } from "./report.tsx";
import { RolloutPage } from "./rollout.tsx";

// Each view has its own address and is an ordinary page load, so links, history and focus are the browser's.
const [, , namespace, name, , job] = location.pathname.split("/").map(decodeURIComponent);
const rollout = namespace && name ? { namespace, name } : undefined;
document.title = `${job ?? name ?? "Rollouts"} · Smokegate`;

function App(): JSX.Element {
  const Page = job ? RunPage : RolloutPage;
  return (
    <>
      <nav class="crumbs" aria-label="Breadcrumb">
        <a href="/">Smokegate</a>
        {rollout && <a href={pathOf(rollout)}>{`${namespace} / ${name}`}</a>}
        {job && <span>{job}</span>}
      </nav>
      <main>{rollout ? <Page path={pathOf(rollout, job)} /> : <ListPage />}</main>
    </>
  );
}

render(<App />, document.body);
