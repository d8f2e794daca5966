// The deadlines of all keys. Most are later than all that were set before, and those wait in a
// queue, which is far cheaper than the heap that holds the rest.

/** @import { Entry } from "./memory.js" */

/** An entry's `place` is one of these, or an index into the heap. */
export const NOWHERE = -1;
const QUEUED = -2;

export class Deadlines {
  /** @type {Entry[]} */
  #heap = [];
  /** @type {Entry | null} */
  #head = null;
  /** @type {Entry | null} */
  #tail = null;

  first() {
    const head = this.#head;
    if (this.#heap.length === 0) return head;
    return head && before(head, this.#heap[0]) ? head : this.#heap[0];
  }

  /**
   * Sets or moves a deadline. Those of one time fall due in the order of `setBy`.
   * @param {Entry} entry
   * @param {bigint} time
   * @param {number} setBy
   */
  set(entry, time, setBy) {
    this.cancel(entry);
    entry.deadline = time;
    entry.setBy = setBy;
    const tail = this.#tail;
    if (tail && before(entry, tail)) return this.#settle(entry, this.#heap.length);
    if (tail) tail.later = entry;
    else this.#head = entry;
    entry.sooner = tail;
    entry.place = QUEUED;
    this.#tail = entry;
  }

  /** @param {Entry} entry */
  cancel(entry) {
    const { place, sooner, later } = entry;
    entry.place = NOWHERE;
    if (place === QUEUED) {
      if (sooner) sooner.later = later;
      else this.#head = later;
      if (later) later.sooner = sooner;
      else this.#tail = sooner;
      entry.sooner = entry.later = null;
    } else if (place !== NOWHERE) {
      const last = /** @type {Entry} */ (this.#heap.pop());
      if (last !== entry) this.#settle(last, place);
    }
  }

  /**
   * Puts an entry where it belongs in the heap, going up or down from `place`.
   * @param {Entry} entry
   * @param {number} place
   */
  #settle(entry, place) {
    const heap = this.#heap;
    while (place > 0 && before(entry, heap[(place - 1) >> 1])) {
      (heap[place] = heap[(place - 1) >> 1]).place = place;
      place = (place - 1) >> 1;
    }
    for (let child = 2 * place + 1; child < heap.length; child = 2 * place + 1) {
      if (child + 1 < heap.length && before(heap[child + 1], heap[child])) child++;
      if (!before(heap[child], entry)) break;
      (heap[place] = heap[child]).place = place;
      place = child;
    }
    (heap[place] = entry).place = place;
  }
}

/**
 * @param {Entry} left
 * @param {Entry} right
 */
function before(left, right) {
  if (left.deadline === right.deadline) return left.setBy < right.setBy;
  return left.deadline < right.deadline;
}
