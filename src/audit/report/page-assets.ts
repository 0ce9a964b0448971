export const STYLE = `
:root { color-scheme: light dark; --page: #f7f7f5; --card: #fff; --ink: #1c2024; --soft: #5d6570; --line: #e2e3e3;
  --gain: #2a78b8; --stop: #c4372b; --warn: #946200; --doubt: #8040b8; --loop: #f6c44e55; }
@media (prefers-color-scheme: dark) {
  :root { --page: #131518; --card: #1c1f23; --ink: #e8eaed; --soft: #9da5b0; --line: #30343a;
    --gain: #63aef0; --stop: #ff8073; --warn: #eab84f; --doubt: #c89bf5; --loop: #eab84f38; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { max-width: 1180px; margin: 0 auto; padding: 32px 20px 64px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; letter-spacing: -.02em; }
h2 { margin: 32px 0 10px; font-size: 16px; }
p { margin: 4px 0; }
small, .soft, th, .head { color: var(--soft); font-weight: 400; }
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(190px, 1fr)); gap: 12px; margin: 20px 0 10px; }
.box { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.cards .box, ul.box { padding: 14px 16px; }
ul.box { margin: 0; list-style: none; }
.cards b { display: block; font-size: 26px; font-weight: 600; letter-spacing: -.02em; }
table { width: 100%; border-spacing: 0; padding: 6px 0; }
th, td { padding: 4px 16px; text-align: right; }
tr > :first-child { text-align: left; }
td.bar { width: 40%; }
td.bar i { display: block; height: 8px; min-width: 2px; border-radius: 4px; background: var(--warn); }
#controls, .legend { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; margin-bottom: 10px; }
input, select, button { padding: 7px 10px; border: 1px solid var(--line); border-radius: 8px; background: var(--card);
  color: inherit; font: inherit; }
input { flex: 1 1 240px; }
button { display: block; margin: 16px auto; cursor: pointer; }
.legend { gap: 2px 18px; color: var(--soft); }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; }
.run { border-top: 1px solid var(--line); content-visibility: auto; contain-intrinsic-size: auto 64px; }
.run, .head { display: grid; grid-template-columns: minmax(0, 3fr) minmax(0, 3fr) 56px 76px 80px 84px 100px;
  align-items: center; gap: 4px 14px; padding: 10px 16px; }
.run > span, .head > span:nth-child(n+3) { text-align: right; }
.run b { display: block; font-weight: 600; }
.run ul { grid-column: 1 / -1; margin: 0; padding: 0; list-style: none; color: var(--soft); font-size: 13px; }
em { font-style: normal; font-weight: 600; color: var(--stop); }
em.warn { color: var(--warn); } em.doubt { color: var(--doubt); } em.weak { color: var(--soft); }
svg { width: 100%; height: 40px; fill: var(--loop); stroke-width: .72; }
.gain { stroke: var(--gain); } .after { stroke: var(--stop); } .none { stroke: var(--line); }
.cut { stroke: var(--stop); stroke-width: 1.5px; stroke-dasharray: 3 2; vector-effect: non-scaling-stroke; }
@media (max-width: 820px) {
  .run, .head { grid-template-columns: repeat(5, 1fr); gap: 4px 8px; }
  .run > :nth-child(-n+2) { grid-column: 1 / -1; }
  .head > :nth-child(-n+2), td.bar, th:nth-child(2) { display: none; }
}
`;

/** Filters, sorts and pages the runs. Without it the page still shows them all. */
export const SCRIPT = `{
const PAGE = 200;
const [list, search, status, order, more, shown, controls] =
  ['runs', 'search', 'status', 'order', 'more', 'shown', 'controls'].map((id) => document.getElementById(id));
const runs = [...list.children].map((node) => ({ node, ...node.dataset, text: node.textContent.toLowerCase() }));
const rank = { stopped: 3, warned: 2, doubted: 1, clean: 0 };
const isChosen = (run) => !status.value || run.status === status.value || (status.value === 'doubted' && run.doubted);
const orders = {
  callsAfter: (a, b) => rank[b.status] - rank[a.status] || b.callsAfter - a.callsAfter,
  tokensAfter: (a, b) => rank[b.status] - rank[a.status] || b.tokensAfter - a.tokensAfter,
  calls: (a, b) => b.calls - a.calls,
  read: () => 0,
};
let limit = PAGE;
function draw() {
  const words = search.value.toLowerCase().split(' ');
  const found = runs
    .filter((run) => isChosen(run) && words.every((word) => run.text.includes(word)))
    .sort(orders[order.value]);
  const page = document.createDocumentFragment();
  for (const run of found.slice(0, limit)) page.append(run.node);
  list.replaceChildren(page);
  more.hidden = found.length <= limit;
  shown.textContent = Math.min(limit, found.length).toLocaleString('en') + ' of ' + found.length.toLocaleString('en');
}
controls.addEventListener('input', () => { limit = PAGE; draw(); });
more.addEventListener('click', () => { limit += PAGE; draw(); });
controls.hidden = false;
list.replaceChildren();
draw();
}
`;
