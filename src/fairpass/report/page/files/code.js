// Lists code with its line numbers and colours, and a patch as a diff.
"use strict";

const PYTHON_WORDS =
  "and as assert async await break class continue def del elif else except finally for from global if import in is " +
  "lambda nonlocal not or pass raise return try while with yield";
const OTHER_WORDS =
  "as async await break case catch class const continue def default defer do done else elseif elsif end enum esac export " +
  "extends fi final fn for foreach func function go if impl implements import in interface let local loop match module mut " +
  "namespace new package private protected pub public range return static struct switch template then throw trait try type " +
  "typedef use using var void while yield";
const QUOTED = /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?/.source;
const GRAMMARS = {
  python: grammar("#.*", String.raw`(?:\b[rbfu]{1,2})?(?:"""[^]*?(?:"""|$)|'{3}[^]*?(?:'{3}|$)|${QUOTED})`, PYTHON_WORDS),
  "#": grammar("#.*", QUOTED, OTHER_WORDS),
  "--": grammar("--.*", QUOTED, OTHER_WORDS),
  // A lone quote may be Rust's lifetime, so it starts no string.
  "//": grammar(/\/\/.*|\/\*[^]*?(?:\*\/|$)/.source, /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'(?!\w)|`[^`]*`/.source, OTHER_WORDS),
};

function grammar(comment, string, keywords) {
  const kinds = {
    comment,
    string,
    keyword: `\\b(?:${keywords.replaceAll(" ", "|")})\\b`,
    constant: /\b(?:[Tt]rue|[Ff]alse|None|null|nil|\d[\w.]*)\b/.source,
    defined: /(?<=\b(?:def|class|fn|func|function|struct) )\w+/.source,
  };
  return new RegExp([...Object.entries(kinds).map(([kind, pattern]) => `(?<${kind}>${pattern})`), /\w+|[^]/.source].join("|"), "g");
}

function* tokens(code, language) {
  if (!GRAMMARS[language]) return yield ["", code];
  for (const { groups, 0: text } of code.matchAll(GRAMMARS[language])) yield [Object.keys(groups).find((kind) => groups[kind]), text];
}

// A removed comment of SQL or Lua also starts with "--- ", so a file's two names count only as a pair.
function toneOfPatch(lines, place) {
  const startsAPair = (at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  const isAHeader = /^(?:diff |index |(?:new|deleted) file |(?:old|new) mode |(?:rename|copy) |similarity |Binary |\\ )/.test(lines[place]);
  if (isAHeader || startsAPair(place) || startsAPair(place - 1)) return "file";
  return { "+": "added", "-": "removed", "@": "hunk" }[lines[place][0]];
}

function listing({ code, language, flags }) {
  const lines = [make("div", "line")];
  for (const [kind, text] of tokens(code, language)) {
    text.split("\n").forEach((piece, index) => {
      if (index) lines.push(make("div", "line"));
      if (piece) lines.at(-1).append(kind ? make("span", kind, piece) : piece);
    });
  }
  const isFlagged = (path, number) => flags.some(([, file, line]) => line === number && (path ? file === path : file !== "transcript"));
  let [path, number] = ["", 0];
  const texts = lines.map((line) => line.textContent);
  for (const [place, line] of lines.entries()) {
    const text = texts[place];
    const tone = language === "diff" && toneOfPatch(texts, place);
    if (tone === "file") path = text.match(/^\+\+\+ (?:b\/)?([^\t]*)/)?.[1] ?? path;
    else if (tone === "hunk") number = Number(text.match(/\+(\d+)/)?.[1] ?? 1) - 1;
    else if (tone !== "removed") line.dataset.number = ++number;
    if (tone) line.classList.add(tone);
    if (line.dataset.number && isFlagged(path, number)) line.classList.add("flagged");
  }
  return make("div", `code ${language === "text" ? "" : "numbered"}`, lines);
}
