// The inputs, made from a seed. The same seed gives the same inputs in every process.

const SYLLABLES = 'ka lo mi ten ra sur vo ne pil da ost ru fen ix bal co tre um'.split(' ');

/** Returns a function that gives whole numbers below its argument. */
function startRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % below;
  };
}

/** Sentences of about `length` characters in all. One in five is Chinese. */
export function makeProse(seed, length) {
  const random = startRandom(seed);
  const repeat = (count, make) => Array.from({ length: count }, make);
  const word = () => repeat(1 + random(4), () => SYLLABLES[random(SYLLABLES.length)]).join('');
  const character = () => String.fromCodePoint(0x4e00 + random(3000));
  let text = '';
  while (text.length < length) {
    text += random(5)
      ? `${repeat(4 + random(12), word).join(' ')}.`
      : `${repeat(6 + random(20), character).join('')}。`;
    text += random(6) ? ' ' : '\n\n';
  }
  return text.trim();
}

/** What a look-up returns: about 1.5 KB of JSON. */
export function makeRecord(seed, id) {
  const random = startRandom(seed + id);
  const lines = Array.from({ length: 8 }, () => ({ sku: `S${random(1e6)}`, note: makeProse(random(1e9), 80) }));
  return { order: `A${id}`, total: random(1e5) / 100, lines };
}

export function makeFiles(seed, count) {
  return Array.from({ length: count }, (_, at) => ({
    type: 'file',
    mediaType: 'text/plain',
    name: `notes-${at}.txt`,
    data: Buffer.from(makeProse(seed + at, 50_000)),
  }));
}

/** Tools as an API's operations: `{ name, description, fields }`. */
export function makeOperations(seed, count) {
  return Array.from({ length: count }, (_, at) => {
    const fields = Array.from({ length: 6 }, (_, place) => [
      `field${place}`,
      { type: 'string', description: makeProse(seed + at * 7 + place, 40) },
    ]);
    return { name: `get_item_${at}`, description: makeProse(seed - at, 120), fields: Object.fromEntries(fields) };
  });
}

/** Every other operation is a POST, whose body refers to a schema that refers to a shared one. */
export function makeOpenApi(seed, count) {
  const schemas = { Money: { type: 'object', properties: { cents: { type: 'integer' } } } };
  const paths = {};
  const jsonOf = (name) => ({ 'application/json': { schema: { $ref: `#/components/schemas/${name}` } } });
  for (const [at, { name, description, fields }] of makeOperations(seed, count).entries()) {
    schemas[name] = { type: 'object', properties: { ...fields, price: { $ref: '#/components/schemas/Money' } } };
    const operation = {
      operationId: name,
      description,
      parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'integer' } }],
      responses: { 200: { description: 'The item.', content: jsonOf(name) } },
    };
    paths[`/items${at}/{id}`] =
      at % 2 ? { post: { ...operation, requestBody: { content: jsonOf(name) } } } : { get: operation };
  }
  return { openapi: '3.1.0', info: { title: 'Shop', version: '1' }, paths, components: { schemas } };
}

/** JSON Lines of runs in the form of chat completions. */
export function makeTraces(seed, runs, calls) {
  const exchange = (id) => [
    {
      role: 'assistant',
      tool_calls: [{ id: `c${id}`, type: 'function', function: { name: 'look_up', arguments: `{"id":${id}}` } }],
    },
    { role: 'tool', tool_call_id: `c${id}`, content: JSON.stringify(makeRecord(seed, id)) },
  ];
  const lines = Array.from({ length: runs }, (_, run) => {
    const work = Array.from({ length: calls }, (_, call) => exchange(run * calls + call)).flat();
    const messages = [{ role: 'user', content: 'Check my orders.' }, ...work, { role: 'assistant', content: 'Fine.' }];
    return JSON.stringify({ id: `run${run}`, messages });
  });
  return `${lines.join('\n')}\n`;
}
