/** Words out of 20,000, a few common and most rare, as in prose. The same seed gives the same text. */
export function prose(seed, chars) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 0;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  let text = '';
  while (text.length < chars) text += `word${Math.floor(20_000 ** random())} `;
  return text.slice(0, chars);
}
