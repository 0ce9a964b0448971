/**
 * Returns a function that gives an object the field `name`, whose value `get` makes when it is read. The field is the
 * object's own, so a copy made by spreading has it too.
 *
 * A getter in an object literal would do the same at a far higher cost: V8 gives each such object a layout of its own,
 * and keeps all that the getter refers to until the next full collection.
 */
export function lazyField<Name extends string>(
  name: Name,
): <Target extends object, Value>(target: Target, get: () => Value) => Target & Record<Name, Value> {
  const getter = Symbol(name);
  const field = {
    enumerable: true,
    configurable: true,
    get(this: Record<symbol, () => unknown>): unknown {
      return this[getter]?.();
    },
    set(this: object, value: unknown): void {
      Object.defineProperty(this, name, { value, enumerable: true, configurable: true, writable: true });
    },
  };
  return (target, get) =>
    Object.defineProperty(Object.defineProperty(target, getter, { value: get }), name, field) as never;
}
