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

function turnView(episode, step) {
  if (!episode) return [element("p", "quiet", "It did not play this board.")];
  const turn = episode.turns[step];
  if (!turn) {
    const cut = episode.cut ? [element("p", "quiet", `${episode.cut} more moves are left out.`)] : [];
    return [element("p", "", `The end. Score ${+episode.score.toFixed(3)}`), ...cut, element("pre", "view", episode.ending)];
  }
  const chance = turn.probability === null ? "" : ` (${percent(turn.probability)})`;
  const parts = [element("p", "move", `${turn.who}: ${turn.action}${chance}`), element("pre", "view", turn.view)];
  if (turn.regret) parts.splice(1, 0, element("p", "blunder", `A blunder: it threw away ${+turn.regret.toPrecision(3)} of expected score.`));
  if (turn.reasoning) parts.push(element("p", "quiet", "Reasoning"), element("pre", "prose", turn.reasoning));
  if (turn.odds.length) parts.push(oddsTable(turn.odds));
  return parts;
}

function startReplay(root) {
  const { names, starts } = JSON.parse(root.querySelector("script").textContent);
  const part = (name) => root.querySelector(`.${name}`);
  const sides = [...new Set([0, names.length - 1])].map((chosen) => {
    const choice = element("select", "", ...names.map((name) => new Option(name)));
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
    const last = Math.max(...episodes.map((episode) => episode?.turns.length ?? 0));
    const sameBoard = one && other && one.board === other.board && one.seat === other.seat;
    parting = sameBoard ? one.turns.findIndex((turn, place) => turn.action !== other.turns[place]?.action) : -1;
    step = Math.max(0, Math.min(wanted, last));
    sides.forEach(({ body }, side) => body.replaceChildren(...turnView(episodes[side], step)));
    const where = step === last ? "The end" : `Move ${step + 1} of ${last}`;
    const mark = step === parting ? "the first difference" : parting >= 0 ? `they part at ${parting + 1}` : sameBoard ? "they play alike" : other && "different boards";
    part("step").textContent = [where, mark].filter(Boolean).join(" · ");
    part("rules").textContent = episodes.find(Boolean)?.rules ?? "";
    part("parting").disabled = parting < 0;
    root.classList.toggle("parts", step === parting);
  }

  const moves = { ArrowLeft: () => step - 1, ArrowRight: () => step + 1, Home: () => 0, End: () => Infinity, d: () => (parting < 0 ? step : parting) };
  root.addEventListener("keydown", (event) => {
    const move = moves[event.key] ?? moves[event.key.toLowerCase()];
    if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(move());
  });
  root.addEventListener("change", (event) => show(event.target === part("start") ? 0 : step));
  for (const [name, key] of [["back", "ArrowLeft"], ["next", "ArrowRight"], ["parting", "d"]]) {
    part(name).addEventListener("click", () => show(moves[key]()));
  }
  show(0);
}

// A game's episodes are read only when it is opened, so a large report opens at once.
const games = document.querySelectorAll(".game");
for (const game of games) game.addEventListener("toggle", () => startReplay(game.querySelector(".replay")), { once: true });
if (games.length === 1) games[0].open = true;
