// Health: are the queues moving, the workers alive and the generator answering?

import { adminFrame } from "../components/admin-frame.js";
import { badge, section, table, when } from "../components/controls.js";
import { notice, quietNotice } from "../components/states.js";
import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalised, count, number, seconds } from "../lib/format.js";
import { poll } from "../lib/polling.js";

export async function healthPage({ signal }) {
  const [body, stale] = [h(".stack"), quietNotice("warn")];
  let health;

  async function refresh() {
    health = await get(path`admin/health`, { signal });
    fill(body, report(health));
  }

  await refresh();
  poll(signal, { refresh, stale, isBusy: () => health.queues.some((queue) => queue.running > 0) });
  return adminFrame("Health", null, stale, body);
}

function report({ version, queues, workers, broker, generator, llms, failed_sources }) {
  const alive = workers.filter((worker) => worker.alive).length;
  return [
    h(
      "ul.cards",
      service("Generator", generator.name, generator.problem),
      Object.entries(llms).map(([name, llm]) => service(`LLM ${name}`, llm.name, llm.problem)),
      service("Workers", `${count(alive, "worker")} reporting`, !alive && "Uploads are kept, and wait for a worker."),
      service("Broker", "Tells workers of new jobs", broker.problem),
    ),
    failed_sources.map(({ name, problem }) => notice("bad", h("a", { href: "#/admin/sources" }, `The source ${name}`), ` failed: ${problem}`)),
    section("Queues", table(["Jobs", ">Waiting", ">Running", ">Oldest"], queues.map((queue) => [
      capitalised(queue.kind), number(queue.waiting), number(queue.running), queue.waiting + queue.running ? seconds(queue.oldest_seconds) : "–",
    ]))),
    workers.length > 0 && section("Workers", table(["Name", "~Queues", "State", ">Last seen"], workers.map((worker) => [
      h("span.name", worker.name), worker.queues.join(", "), worker.alive ? badge("good", "Alive") : badge("bad", "Silent"), when(worker.seen_at),
    ]))),
    h("p.muted.small", `Citewell ${version} · `, h("a", { href: "docs" }, "API reference")),
  ];
}

function service(title, about, problem) {
  const state = problem ? badge("bad", "Down") : badge("good", "Working");
  return h("li.card.stack", h("div", h(".row.spread", h("h2", title), state), h("p.muted.small", about)), problem && notice("bad", problem));
}
