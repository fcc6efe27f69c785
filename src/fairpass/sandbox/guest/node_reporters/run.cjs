// Runs a project's test runners, each in its own package, with the reporters of this folder.
//
// Usage: node run.cjs RUNNERS [FILE...], where RUNNERS is the JSON that the host makes of package.json.
"use strict";
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { isWithin } = require("./channel.cjs");

const SCRIPT = /(?<!\.d)\.[cm]?[jt]sx?$/;
const own = (name) => path.join(__dirname, name);

function scriptsIn(target) {
  if (!fs.existsSync(target) || path.basename(target) === "node_modules") return [];
  if (!fs.statSync(target).isDirectory()) return SCRIPT.test(target) ? [target] : [];
  return [].concat(...fs.readdirSync(target).map((name) => scriptsIn(path.join(target, name))));
}

const quoted = (word) => `'${word.replace(/'/g, "'\\''")}'`;

// For each runner: the arguments that go before the project's own, and those that choose some files.
const RUNNERS = {
  vitest: {
    first: ["run", "--reporter=default", `--reporter=${own("for_vitest.mjs")}`, "--coverage.enabled=false"],
    choose: (file) => [path.relative(".", file)],
  },
  jest: {
    first: [
      ...["--reporters=default", `--reporters=${own("for_jest.cjs")}`],
      ...["--ci", "--coverage=false", "--watchman=false", "--bail=0"],
    ],
    choose: (file) => [file.replace(/[^\w/-]/g, "\\$&")],
  },
  mocha: { first: ["--reporter", own("for_mocha.cjs")] },
  node: {
    first: ["--test", `--test-reporter=${own("for_node.cjs")}`, "--require", own("in_node.cjs")],
    choose: scriptsIn,
  },
};

const top = process.cwd();
const runners = JSON.parse(process.argv[2]);
const targets = process.argv.slice(3).map((target) => path.resolve(target.split("::")[0]));
const folders = runners.map(({ folder }) => path.resolve(folder)).sort((a, b) => b.length - a.length);

for (const { folder, runner, program, options, files, is_compiled: isCompiled } of runners) {
  const home = path.resolve(top, folder);
  const runsAll = !targets.length || targets.some((target) => isWithin(home, target));
  const mine = targets.filter((target) => folders.find((one) => isWithin(target, one)) === home);
  if (!runsAll && !mine.length) continue;
  // A compiled test has another path than its source.
  const chosen = runsAll || isCompiled ? [] : mine;
  process.chdir(home);
  const programs = [home, top].map((one) => path.join(one, "node_modules/.bin"));
  const env = {
    ...process.env,
    PATH: [...programs, process.env.PATH].join(":"),
    FAIRPASS_TOP: top,
    FAIRPASS_TARGETS: JSON.stringify(chosen),
  };
  const { first, choose } = RUNNERS[runner];
  const last = chosen.length && choose ? [].concat(...chosen.map(choose)).map(quoted) : [files];
  // The project's words are shell text, whose patterns are expanded as they are by `npm test`.
  const command = [program, ...first.map(quoted), options, ...last].join(" ");
  const done = spawnSync("sh", [], { input: `${command} </dev/null`, env, stdio: ["pipe", 1, 2] });
  if (done.status !== 0) process.exitCode = done.status || 1;
}
