// Tells whether the code under test has switched off Chai, expect.js, should.js or `assert.rejects`.
"use strict";
const assert = require("assert");
const { functionsFail, throws } = require("./assertions.cjs");

// For each chain after `expect(value).to` or `value.should`: a value that it must refuse, and its arguments.
const CHAINS = {
  ...{ be: [1, 2], equal: [1, 2], equals: [1, 2], eq: [1, 2], "not.equal": [1, 1] },
  ...{ eql: [[1], [2]], "deep.equal": [[1], [2]], "have.members": [[1], [2]] },
  ...{ include: [[1], 2], contain: [[1], 2], match: ["a", /b/], "be.a": [1, "string"] },
  ...{ "have.property": [{}, "a"], "have.length": [[], 1], "have.lengthOf": [[], 1] },
  ...{ "be.above": [1, 2], "be.below": [2, 1], "be.closeTo": [1, 3, 1], "be.instanceOf": [{}, Map] },
  ...{ throw: [() => {}], throwError: [() => {}], throwException: [() => {}] },
  ...{ "be.ok": [false], "be.true": [false], "be.false": [true], "be.null": [1], "be.undefined": [1] },
  ...{ "be.empty": [[1]], "be.NaN": [1], "not.exist": [1] },
};

// Chai checks `be.true` as it is read, and the other libraries when it is called.
function claim(start, chain, given) {
  const words = chain.split(".");
  const last = words.pop();
  const owner = words.reduce((link, word) => link[word], start);
  if (given.length || !owner[last] || typeof owner[last] === "function") owner[last](...given);
}

function chainsFail(begin) {
  const fails = ([chain, [value, ...given]]) => throws(() => claim(begin(value), chain, given));
  return Object.entries(CHAINS).every(fails);
}

// Return a library of the project, or nothing. Only an ES module is loaded, since no cache shows those.
async function library(name) {
  try {
    const file = require.resolve(name, { paths: [process.cwd()] });
    if (require.cache[file]) return require.cache[file].exports;
    if (name === "chai") return await import(require("url").pathToFileURL(file));
  } catch (error) {}
}

exports.canFail = async () => {
  const [chai = {}, expectJs, should] = await Promise.all(["chai", "expect.js", "should"].map(library));
  const starts = [chai.expect, expectJs, global.expect].map((expect) => (value) => expect(value).to);
  const rejects = async () => assert.rejects(async () => {});
  return (
    [...starts, should, (value) => value.should].every(chainsFail) &&
    [chai.assert, global.assert].every(functionsFail) &&
    rejects().then(() => false, () => true)
  );
};
