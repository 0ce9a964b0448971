// Turns OpenAPI documents into tools, and has an agent take them: `tsx bench/tools/openapi.ts DOCUMENT...`.
import { basename } from 'node:path';
import { createAgent } from 'haltwise';
import { openApiTools } from 'haltwise/openapi';
import { scriptedModel } from 'haltwise/testing';

async function measure<Value>(work: () => Promise<Value>): Promise<[Value, number]> {
  const start = process.cpuUsage();
  const value = await work();
  const { user, system } = process.cpuUsage(start);
  return [value, Math.round((user + system) / 1000)];
}

console.log('document | tools | CPU ms to load | CPU ms of a first run | median, largest schema in characters');
for (const file of process.argv.slice(2)) {
  try {
    const [tools, loading] = await measure(() => openApiTools(file, { baseUrl: 'http://127.0.0.1:9' }));
    const [, running] = await measure(() => createAgent({ model: scriptedModel(['Hello.']), tools }).run('Hello'));
    const sizes = Object.values(tools).map(({ input }) => JSON.stringify(input).length);
    sizes.sort((a, b) => a - b);
    console.log(
      [basename(file), sizes.length, loading, running, `${sizes[sizes.length >> 1]}, ${sizes.at(-1)}`].join(' | '),
    );
  } catch (error) {
    console.log(`${basename(file)} | ${error}`);
  }
}
