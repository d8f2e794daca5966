// Text to and from UTF-8. The engine has no TextEncoder or TextDecoder, and a loop over bytes is
// slow in it, so these go by way of functions that it has natively.

/** Up to this length, bytes are converted faster as arguments than as base64. */
const SHORT = 64;

/**
 * One character for each byte.
 * @param {Uint8Array} bytes
 * @returns {string}
 */
export function fromLatin1(bytes) {
  if (bytes.length > SHORT) return atob(bytes.toBase64());
  return Reflect.apply(String.fromCharCode, null, bytes);
}

/**
 * @param {string} text
 * @throws If it has a character above U+00FF.
 */
export function toLatin1(text) {
  return Uint8Array.fromBase64(btoa(text));
}

/**
 * @param {Uint8Array} bytes
 * @throws {URIError} If they are not UTF-8.
 */
export function fromUtf8(bytes) {
  return decodeURIComponent(escape(fromLatin1(bytes)));
}

/** @param {string} text */
export function toUtf8(text) {
  return toLatin1(unescape(encodeURIComponent(wellFormed(text))));
}

/**
 * Text that the gateway can take: half of a surrogate pair, as `slice` may leave, becomes U+FFFD.
 * @param {string} text
 */
export function wellFormed(text) {
  return String(text).toWellFormed();
}
