// A stdio MCP server that misbehaves on request. Its one argument is JSON: { tools?, pageSize?, start?, pidFile?, instructions? }.
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { tools = [], pageSize = 100, start, pidFile, instructions } = JSON.parse(process.argv[2]);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (words) => ({ content: [{ type: 'text', text: words }] });

if (pidFile) writeFileSync(pidFile, String(process.pid));
if (start === 'crash') throw new Error(`the token ${process.env.TOKEN} was refused`);
if (start === 'hang' || start === 'linger') setInterval(() => {}, 1000);
console.log('A banner that is not JSON.');

const calls = {
  slow: ({ progressToken }, id) => {
    let progress = 0;
    const beat = setInterval(() => {
      if (++progress < 15) return send({ method: 'notifications/progress', params: { progressToken, progress } });
      clearInterval(beat);
      send({ id, result: text('Finished.') });
    }, 100);
  },
  hang: () => undefined,
  die: () => process.exit(1),
  fail: () => ({ result: { ...text(`no order for ${process.env.TOKEN}`), isError: true } }),
  refuse: () => ({ error: { code: -32602, message: 'bad arguments' } }),
  needy: () => ({ error: { code: -32021, message: 'a capability is missing' } }),
  gone: () => ({ result: { ...text('MCP error -32602: Tool gone not found'), isError: true } }),
  grow: () => {
    tools.push({ name: 'grown' }, { name: 'banned' });
    send({ method: 'notifications/tools/list_changed' });
    return { result: text('Loaded.') };
  },
  stumble: () => ({ error: { code: -32603, message: 'broke half-way' } }),
  huge: () => ({ result: text('x'.repeat(12e6)) }),
  data: () => ({ result: { ...text('One order.'), structuredContent: { id: 'o-17' } } }),
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    result: {
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'unruly', version: '1' },
      instructions,
    },
  }),
  'tools/list': ({ cursor }) => {
    const from = Number(cursor ?? 0);
    const more = start === 'endless' || from + pageSize < tools.length;
    const page = tools.slice(from, from + pageSize).map((tool) => ({ inputSchema: { type: 'object' }, ...tool }));
    return { result: { tools: page, nextCursor: more ? String(from + pageSize) : undefined } };
  },
  'tools/call': ({ name, arguments: args, _meta }, id) =>
    Object.hasOwn(calls, name) ? calls[name](_meta, id) : { result: text(JSON.stringify({ name, args })) },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params = {} } = JSON.parse(line);
  if (method === 'server/discover' && start === 'strict') process.exit(1);
  if (method === 'server/discover' && start !== 'hang') return send({ id, error: { code: -32601, message: 'No.' } });
  const answer = id !== undefined && start !== 'hang' && methods[method]?.(params, id);
  if (answer) send({ id, ...answer });
});
