// The generator behind `Math.random`. The engine's own cannot be saved.

/** Chris Doty-Humphrey's "small fast counting" generator, with four words of 32 bits. */
export class Random {
  /** That of the rule that is running. */
  static current = new Random("");

  /** @param {string} seed */
  constructor(seed) {
    /** All its state. */
    this.words = [0, 0, 0, 1];
    for (let i = 0; i < seed.length + 12; i++) {
      this.words[0] ^= seed.charCodeAt(i);
      this.#word();
    }
  }

  /** From 0 up to 1, in 53 bits. */
  next() {
    return ((this.#word() >>> 5) * 2 ** 26 + (this.#word() >>> 6)) / 2 ** 53;
  }

  #word() {
    const [a, b, c, count] = this.words;
    const sum = (a + b + count) | 0;
    const turned = (c << 21) | (c >>> 11);
    this.words = [b ^ (b >>> 9), (c + (c << 3)) | 0, (turned + sum) | 0, (count + 1) | 0];
    return sum;
  }
}
