/** An immutable list that grows at its end in constant time, so that a new state shares all of the old one. */
export type Chain<Item> = { readonly last: Item; readonly rest: Chain<Item>; readonly length: number } | undefined;

export function append<Item>(chain: Chain<Item>, item: Item): Chain<Item> {
  return { last: item, rest: chain, length: (chain?.length ?? 0) + 1 };
}

export function findLast<Item>(chain: Chain<Item>, matches: (item: Item) => boolean): Item | undefined {
  for (let link = chain; link; link = link.rest) if (matches(link.last)) return link.last;
  return undefined;
}

export function mapChain<Item>(chain: Chain<Item>, change: (item: Item) => Item): Chain<Item> {
  return toArray(chain).map(change).reduce<Chain<Item>>(append, undefined);
}

/** The items, oldest first. With `count`, only the newest `count` items. */
export function toArray<Item>(chain: Chain<Item>, count = Number.POSITIVE_INFINITY): Item[] {
  const items: Item[] = [];
  for (let link = chain; link && items.length < count; link = link.rest) items.push(link.last);
  return items.reverse();
}

/**
 * Returns a function that gives all the keys of a chain's items. It reads only the items that were added since it last
 * saw the chain: each set is cached at the newest end that was asked about, and is handed on as the chain grows.
 */
export function keysOfChain<Item>(
  keysOf: (item: Item) => readonly string[],
): (chain: Chain<Item>) => ReadonlySet<string> {
  const cache = new WeakMap<object, Set<string>>();
  return (chain) => {
    const fresh: string[] = [];
    let link = chain;
    for (; link && !cache.has(link); link = link.rest) fresh.push(...keysOf(link.last));
    const known = (link && cache.get(link)) ?? new Set<string>();
    if (link) cache.delete(link);
    for (const key of fresh) known.add(key);
    if (chain) cache.set(chain, known);
    return known;
  };
}
