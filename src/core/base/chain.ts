/** An immutable list that grows at its end in constant time, so that a new state shares all of the old one. */
export type Chain<Item> = { readonly last: Item; readonly rest: Chain<Item>; readonly length: number } | undefined;

export function append<Item>(chain: Chain<Item>, item: Item): Chain<Item> {
  return { last: item, rest: chain, length: (chain?.length ?? 0) + 1 };
}

export function findLast<Item>(chain: Chain<Item>, matches: (item: Item) => boolean): Item | undefined {
  for (let link = chain; link; link = link.rest) if (matches(link.last)) return link.last;
  return undefined;
}

/** The items, oldest first. With `count`, only the newest `count` items. */
export function toArray<Item>(chain: Chain<Item>, count = Number.POSITIVE_INFINITY): Item[] {
  const items: Item[] = [];
  for (let link = chain; link && items.length < count; link = link.rest) items.push(link.last);
  return items.reverse();
}
