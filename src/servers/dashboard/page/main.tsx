import { type JSX, render } from "preact";
import { urlDecoded } from "../../../base/text.ts";
import { AttemptPage } from "./attempt.tsx";
import { ListPage } from "./list.tsx";
import { pathOf } from "./parts.tsx";
import { RunPage } from "./report.tsx";
import { RolloutPage } from "./rollout.tsx";
import { Blank } from "./states.tsx";

// Each view has its own address and is an ordinary page load, so links, history and focus are the browser's.
const address = /^\/rollouts\/([^/]+)\/([^/]+)(?:\/(attempts|runs)\/([^/]+))?\/?$/.exec(location.pathname) ?? [];
const [, namespace, name, kind, id] = address.map((part) => part && urlDecoded(part));
const base = namespace && name && pathOf({ namespace, name });
const detail = kind === "attempts" ? `Attempt ${id}` : id;
const isList = location.pathname === "/";
document.title = [detail, name ?? (isList ? "Rollouts" : "Not found"), "Smokegate"].filter(Boolean).join(" · ");

function Page(): JSX.Element {
  if (isList) return <ListPage />;
  if (!base) return <Blank title="Not found">The dashboard has no page at this address.</Blank>;
  if (!id) return <RolloutPage base={base} />;
  const path = `${base}/${kind}/${encodeURIComponent(id)}`;
  return kind === "runs" ? <RunPage path={path} /> : <AttemptPage path={path} base={base} />;
}

render(
  <>
    <nav class="crumbs" aria-label="Breadcrumb">
      <a href="/">Smokegate</a>
      {base && <a href={base}>{`${namespace} / ${name}`}</a>}
      {detail && <span>{detail}</span>}
    </nav>
    <main>
      <Page />
    </main>
  </>,
  document.body,
);
