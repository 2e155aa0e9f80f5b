const lazy = new WeakSet<unknown[]>();

export const isLazy = (list: unknown[]): boolean => lazy.has(list);

/**
 * A read-only array whose items are made when they are read, so that a million cases can stay in their file. It has
 * every method of an array; those that return a list, such as `map`, hold that list in memory as usual.
 */
export function lazyList<T>(length: number, at: (index: number) => T): T[] {
  function* items(): Generator<T> {
    for (let index = 0; index < length; index++) yield at(index);
  }
  const isIndex = (key: string | symbol): boolean =>
    typeof key === "string" && Number(key) < length && /^\d+$/.test(key);
  const list = new Proxy<T[]>([], {
    get(array, key) {
      if (key === "length") return length;
      if (key === Symbol.iterator) return items;
      return isIndex(key) ? at(Number(key)) : Reflect.get(array, key);
    },
    has: (array, key) => isIndex(key) || key in array,
    set: () => false,
  });
  lazy.add(list);
  return list;
}

/** Up to this many items, a list costs less to hold than to read again. */
export const SHORT_LIST = 25_000;

/** A list that is an ordinary array if it is short, and a `lazyList` if not. */
export function listOfLength<T>(length: number, at: (index: number) => T): T[] {
  return length > SHORT_LIST ? lazyList(length, at) : Array.from({ length }, (_, index) => at(index));
}

/** Gathers places in a list, at four bytes each. */
export function createPlaces(expected = 0): { add(place: number): void; list(): Uint32Array } {
  let places = new Uint32Array(expected);
  let count = 0;
  return {
    add(place) {
      places = withRoom(places, count);
      places[count++] = place;
    },
    list: () => places.subarray(0, count),
  };
}

/** The numbers from 0 up to `length` that pass a test. */
export function placesWhere(length: number, test: (place: number) => boolean): Uint32Array {
  const places = createPlaces();
  for (let place = 0; place < length; place++) if (test(place)) places.add(place);
  return places.list();
}

/** The items at some places in a list. Those of a lazy list stay where they are, and are not copied. */
export function itemsAt<T>(list: T[], places: ArrayLike<number>): T[] {
  const at = (index: number): T => list[places[index]!]!;
  return isLazy(list) ? lazyList(places.length, at) : Array.from(places, (_, index) => at(index));
}

/** `filter`, for a list that may be too long to copy. */
export function filterList<T>(list: T[], test: (item: T) => boolean): T[] {
  const places = placesWhere(list.length, (place) => test(list[place]!));
  return places.length === list.length ? list : itemsAt(list, places);
}

/** A typed array with room for `index`: the same one, or a longer copy. */
export function withRoom<Column extends Uint8Array | Int32Array | Uint32Array | Float64Array>(
  column: Column,
  index: number,
): Column {
  if (index < column.length) return column;
  const longer = new (column.constructor as new (length: number) => Column)(Math.ceil(index * 1.5) + 64);
  longer.set(column);
  return longer;
}
