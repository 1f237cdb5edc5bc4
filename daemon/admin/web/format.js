// Numbers, for people.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export function count(number) {
  return whole.format(number);
}

/** @param {number} number  such as 12345, for "12.3K" */
export function roughly(number) {
  return brief.format(number);
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function latency(seconds) {
  return seconds < 1 ? `${roughly(seconds * 1000)} ms` : `${roughly(seconds)} s`;
}

/** @param {number | null} seconds */
export function age(seconds) {
  if (seconds === null) return "–";
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.max(0, Math.floor(seconds))} s`;
  if (hours < 2) return `${minutes} min`;
  return hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} d`;
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}
