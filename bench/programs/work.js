// Ordinary work for node: compiling, parsing, text, streams and collections. The argument is seconds of CPU time.
'use strict';

const crypto = require('crypto');
const util = require('util');
const vm = require('vm');
const zlib = require('zlib');

const sources = Object.values(process.binding('natives')).filter((text) => typeof text === 'string');

function tree(words, depth) {
  if (depth === 0 || words.length < 4) return words.join(' ');
  const half = words.length >> 1;
  return {left: tree(words.slice(0, half), depth - 1), right: tree(words.slice(half), depth - 1), size: words.length};
}

function oneRound(source, round) {
  try {
    new vm.Script(`(function () {${source}\n}) // ${round}`, {produceCachedData: true});
  } catch {
    // Some of the sources are not scripts.
  }
  const words = source.match(/\w+/g) || [];
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) || 0) + 1);
  const ranked = [...counts].sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  const copy = structuredClone(JSON.parse(JSON.stringify(tree(words, 7))));
  const text = util.inspect([copy, ranked.slice(0, 200)], {depth: 8});
  crypto.createHash('sha256').update(zlib.gzipSync(text)).digest('hex');
  new Function('x', `let sum = 0; for (let i = 0; i < 2e4; i++) sum += i % (x + ${round}); return sum;`)(3);
}

for (let round = 0; process.cpuUsage().user < process.argv[2] * 1e6; round++) {
  oneRound(sources[round % sources.length], round);
}
