"use strict";

// All text from a run goes in as text, never as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function oddsTable(odds) {
  return element("table", "", ...odds.map(([action, share]) => {
    const bar = element("td", "bar", percent(share));
    bar.style.setProperty("--share", percent(share));
    return element("tr", "", element("td", "text", action), bar);
  }));
}

const isSentence = (text) => (text.match(/\p{Ll}{2,}/gu) ?? []).length >= 3;

// Every second piece is marked. No mark spans two lines.
function boardView(pieces) {
  const lines = [element("span", "")];
  pieces.forEach((piece, place) => piece.split("\n").forEach((text, row) => {
    if (row) lines.push(element("span", ""));
    lines.at(-1).append(place % 2 ? element("mark", "", text) : text);
  }));
  for (const line of lines) line.classList.toggle("prose", isSentence(line.textContent));
  return element("pre", "view", ...lines.flatMap((line, row) => (row ? ["\n", line] : [line])));
}

const chance = (move) => (move.probability === null ? "" : ` (${percent(move.probability)})`);

function replyView(reply, players, isLast) {
  const said = element("p", "reply", `${players.opponent} played `, element(isLast ? "mark" : "span", "", reply.action), chance(reply));
  if (!reply.reasoning) return [said];
  return [said, element("details", "", element("summary", "quiet", "The opponent's reasoning"), element("pre", "prose", reply.reasoning))];
}

function stepView(episode, number, players) {
  if (!episode) return [element("p", "quiet", "It did not play this board.")];
  const place = Math.min(number, episode.steps.length - 1);
  const { replies, view, move } = episode.steps[place];
  const parts = replies.flatMap((reply, index) => replyView(reply, players, index === replies.length - 1));
  const before = episode.steps[place - 1]?.move;
  if (!move && episode.cut) parts.unshift(element("p", "quiet", `${episode.cut} more decisions are left out.`));
  else if (before && !before.stage && !replies.length) parts.push(element("p", "reply", `${players.name} played `, element("mark", "", before.action)));
  if (!parts.length && !move?.stage) parts.push(element("p", "reply quiet", "The start"));
  parts.push(boardView(view));
  if (!move) return [...parts, element("p", "", `The end. ${players.name} scored ${+episode.score.toFixed(3)}`)];
  parts.push(element("p", "move", `${move.stage || `${players.name} plays`}: ${move.action}${chance(move)}`));
  if (move.regret) parts.push(element("p", "blunder", `A blunder: it threw away ${+move.regret.toPrecision(3)} of expected score.`));
  if (move.reasoning) parts.push(element("p", "quiet", "Reasoning"), element("pre", "prose", move.reasoning));
  if (move.odds.length) parts.push(oddsTable(move.odds));
  return parts;
}

const actionsOf = (step) => step && JSON.stringify([...step.replies, step.move].map((move) => move?.action));

// Returns a function that takes a key, and tells whether it was one of the replay's.
function startReplay(root) {
  const { players, starts, rules } = JSON.parse(root.querySelector("script").textContent);
  const part = (name) => root.querySelector(`.${name}`);
  const sides = [...new Set([0, players.length - 1])].map((chosen) => {
    const choice = element("select", "", ...players.map(({ title }) => new Option(title)));
    choice.selectedIndex = chosen;
    choice.ariaLabel = "Agent";
    const body = element("div", "");
    part("sides").append(element("div", "", choice, body));
    return { choice, body };
  });
  part("start").append(...starts.map((episodes) => {
    const { board, seat } = episodes.find(Boolean);
    return new Option(`Board ${board}, seat ${seat}`);
  }));
  let step = 0;
  let parting = -1;

  function show(wanted) {
    const episodes = sides.map(({ choice }) => starts[part("start").selectedIndex][choice.selectedIndex]);
    const [one, other] = episodes;
    const last = Math.max(...episodes.map((episode) => episode?.steps.length ?? 1)) - 1;
    const sameBoard = one && other && one.board === other.board && one.seat === other.seat;
    parting = sameBoard ? one.steps.findIndex((each, place) => actionsOf(each) !== actionsOf(other.steps[place])) : -1;
    step = Math.max(0, Math.min(wanted, last));
    sides.forEach(({ body, choice }, side) => body.replaceChildren(...stepView(episodes[side], step, players[choice.selectedIndex])));
    const where = step === last ? "The end" : `Move ${step + 1} of ${last}`;
    const mark = step === parting ? "the first difference" : parting >= 0 ? `they part at ${parting + 1}` : sameBoard ? "they play alike" : other && "different boards";
    part("step").textContent = [where, mark].filter(Boolean).join(" · ");
    part("rules").textContent = rules[episodes.find(Boolean)?.rules] ?? "";
    part("parting").disabled = parting < 0;
    root.classList.toggle("parts", step === parting);
  }

  const moves = { ArrowLeft: () => step - 1, ArrowRight: () => step + 1, Home: () => 0, End: () => Infinity, d: () => (parting < 0 ? step : parting) };
  root.addEventListener("change", (event) => show(event.target === part("start") ? 0 : step));
  for (const [name, key] of [["first", "Home"], ["back", "ArrowLeft"], ["next", "ArrowRight"], ["last", "End"], ["parting", "d"]]) {
    part(name).addEventListener("click", () => show(moves[key]()));
  }
  show(0);
  return (key) => {
    const move = moves[key] ?? moves[key.toLowerCase()];
    if (move) show(move());
    return Boolean(move);
  };
}

// A game's episodes are read only when it is opened, so a large report opens at once.
const replays = new Map();
const games = document.querySelectorAll(".game");
for (const game of games) {
  const root = game.querySelector(".replay");
  game.addEventListener("toggle", () => replays.set(root, startReplay(root)), { once: true });
}
if (games.length === 1) games[0].open = true;

function distanceFromView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return Math.max(top - innerHeight / 2, innerHeight / 2 - bottom, 0);
}

// The keys go to the open replay that is nearest the middle of the window, so it needs no click.
document.addEventListener("keydown", (event) => {
  const open = [...replays.keys()].filter((root) => root.closest(".game").open);
  const [nearest] = open.sort((one, other) => distanceFromView(one) - distanceFromView(other));
  if (!nearest || event.altKey || event.ctrlKey || event.metaKey) return;
  const scrollsPage = !event.key.startsWith("Arrow") && distanceFromView(nearest) > innerHeight / 2;
  if (!scrollsPage && replays.get(nearest)(event.key)) event.preventDefault();
});

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(JSON.parse(button.dataset.json));
      button.textContent = "Copied";
    } catch { // A page that is served without HTTPS has no clipboard.
      getSelection().selectAllChildren(button.closest(".tested").querySelector("pre"));
      button.textContent = "Selected: copy it with the keyboard";
    }
  });
}
