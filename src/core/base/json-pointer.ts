/** What a reference such as `#/$defs/Address` points at inside `root`. Undefined for any other kind of reference. */
export function pointedAt(root: unknown, reference: string): unknown {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  return reference
    .split('/')
    .slice(1)
    .map((key) => percentDecoded(key).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce((node, key) => (Object.hasOwn(Object(node), key) ? Object(node)[key] : undefined), root);
}

function percentDecoded(key: string): string {
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}
