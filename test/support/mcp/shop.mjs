// A server of the official SDK, in the current revision. Run as a program, it serves stdio, and refuses older clients.
import { acceptedContent, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const text = (words) => ({ content: [{ type: 'text', text: words }] });

export const SEATS = {
  message: 'How many seats?',
  requestedSchema: {
    type: 'object',
    properties: { seats: { type: 'integer', minimum: 1 }, row: { type: 'string', default: 'A' } },
    required: ['seats'],
  },
};

export function createShop() {
  const shop = { made: [], handles: [], extra: [], link: 'https://shop.example/pay', store: new InMemoryTaskStore() };
  shop.createServer = () => {
    const tasks = new TasksExtension(shop.store, { defaultPollIntervalMs: 6000 });
    const server = new McpServer({ name: 'shop', version: '1' }, { extensions: [tasks] });
    const add = (name, run) => server.registerTool(name, {}, run);
    const make = (what) => shop.made.push(what) && text(what);

    add('book', ({ mcpReq }) => {
      const form = acceptedContent(mcpReq.inputResponses, 'form');
      if (form) return make(`${form.seats} in row ${form.row}, ${mcpReq.requestState()}`);
      return inputRequired({ inputRequests: { form: inputRequired.elicit(SEATS) }, requestState: 'quote 7' });
    });
    add('buy', ({ mcpReq: { inputResponses } }) => {
      if (inputResponses?.pay && inputResponses.form) return make(`bought ${inputResponses.form.content.seats}`);
      const pay = inputRequired.elicitUrl({ message: 'Pay here.', url: shop.link });
      return inputRequired({ inputRequests: { pay, form: inputRequired.elicit(SEATS) } });
    });
    add('print', async (context) => {
      const task = await tasks.create(context);
      shop.handles.push(shop.store.handle(task.taskId));
      return task;
    });
    for (const name of shop.extra) add(name, () => make(name));
    return server;
  };
  return shop;
}

if (process.argv[2] === 'stdio') serveStdio(createShop().createServer, { legacy: process.argv[3] });
