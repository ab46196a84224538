/** What people type for the lower-case letters that Unicode does not take apart into a plain one and a mark. */
const TYPED_FOR = {
  a: 'ⱥɑ',
  b: 'ƀƃɓꞗ',
  c: 'ƈȼꞓꞔ',
  d: 'đðƌɖɗꟈ',
  e: 'ɇəǝɛ',
  f: 'ƒꞙ',
  g: 'ǥɠꞡɣ',
  h: 'ħɦⱨ',
  i: 'ɨɩ',
  j: 'ɉʝȷ',
  k: 'ƙⱪꝁꝃꝅꞣ',
  l: 'łƚɫɬⱡꝉ',
  m: 'ɱ',
  n: 'ŋƞɲꞑꞥ',
  o: 'øɔɵꝋꝍ',
  p: 'ƥᵽꝑꝓꝕ',
  q: 'ĸɋꝗꝙ',
  r: 'ɍɽꞧ',
  s: 'ȿʂꞩꟊ',
  t: 'ŧƭʈⱦ',
  u: 'ʉʊꞹ',
  v: 'ʋꝟ',
  w: 'ⱳ',
  y: 'ƴɏỿ',
  z: 'ƶȥɀᶎⱬʒ',
  ae: 'æ',
  oe: 'œ',
  th: 'þ',
  // Unicode counts these as letters. The first are left out of "Hawaiʻi", and the last is an apostrophe.
  '': 'ʻʾʿʹʺ',
  "'": 'ʼ',
};

const TYPED = new Map(
  Object.entries(TYPED_FOR).flatMap(([typed, letters]) => Array.from(letters, (letter) => [letter, typed])),
);
const LETTERS = new RegExp(`[${[...TYPED.keys()].join('')}]`, 'gu');

export const asTyped = (word: string): string =>
  word.replace(LETTERS, (letter) => TYPED.get(letter) ?? letter);
