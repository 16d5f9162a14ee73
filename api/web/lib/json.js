// Reads JSON without rounding. A JavaScript number holds about 16 digits, and an account number may have 20.

/** A number as it was written. It shows as that, and goes back into JSON as that. */
export class LongNumber {
  #written;

  constructor(written) {
    this.#written = written;
  }

  toString() {
    return this.#written;
  }

  toJSON() {
    return JSON.rawJSON(this.#written);
  }
}

const significant = (written) => written.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

export function parseJson(text) {
  if (!/[\d.]{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context) => {
    const written = typeof value === "number" && context?.source;
    return written && significant(written) !== significant(String(value)) ? new LongNumber(written) : value;
  });
}
