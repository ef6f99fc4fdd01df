// The picture of the table, and a person's choices on it. Only the server knows what is legal.
import { byId, element, sentence } from "./shared.js";

const GLIDE = { duration: 420, easing: "ease-out" };
const ARROWS = { ArrowUp: [0, -1], ArrowRight: [1, 0], ArrowDown: [0, 1], ArrowLeft: [-1, 0] };

let choices = null;
let chosenDice = 0;
let play = () => {};
let buttons = new Map();

/** Show a step's pictures. The promise is kept when its animation ends. */
export function showPictures(view, animated) {
  byId("picture").innerHTML = view.table;
  byId("cards").innerHTML = view.cards.join("");
  if (!animated || matchMedia("(prefers-reduced-motion: reduce)").matches) return Promise.resolve();
  const animations = [...byId("picture").querySelectorAll("[data-from], [data-new]")].map((group) => {
    const [x, y] = group.dataset.from?.split(",") ?? [];
    const from = x ? `translate(${x}px, ${y}px)` : "scale(0) rotate(-120deg)";
    return group.animate({ transform: [from, "none"] }, GLIDE).finished;
  });
  return Promise.allSettled(animations);
}

/** Offer `offered`, or nothing, and call `onMove` with the action that is taken. */
export function offer(offered, onMove) {
  [choices, chosenDice, play] = [offered, 0, onMove];
  buttons = new Map((choices?.spots ?? []).map((spot) => [spotButton(spot), spot]));
  byId("spots").replaceChildren(...buttons.keys());
  byId("prompt").textContent = choices?.prompt ?? "";
  const hasDice = choices?.spots.some((spot) => spot.kind === "die");
  const listed = hasDice ? [] : (choices?.spots ?? []);
  byId("move-list").replaceChildren(
    ...listed.map((spot) => element("button", { onclick: () => play(spot.action) }, sentence(spot.label))),
  );
  byId("all-moves").hidden = !listed.length;
  byId("reroll").hidden = !hasDice;
  const idle = choices?.moves[choices.idle];
  byId("actions").hidden = !idle;
  byId("idle").classList.remove("hinted");
  byId("idle").textContent = sentence(idle?.words ?? "");
  showChosenDice();
}

/** Mark the move that a hint advises. Its dice are chosen, ready to reroll. */
export function pointAt(action) {
  byId("idle").classList.toggle("hinted", action === choices?.idle);
  for (const [button, spot] of buttons) {
    if (spot.kind === "die") chosenDice = action;
    else button.classList.toggle("hinted", spot.action === action);
  }
  showChosenDice();
}

export function focusChoices() {
  (byId("spots").firstElementChild ?? byId("idle")).focus({ preventScroll: true });
}

/** Move the focus to the nearest spot in an arrow key's direction. False for any other key. */
export function steer(key) {
  if (!(key in ARROWS) || !buttons.size) return false;
  const from = buttons.get(document.activeElement);
  if (!from) {
    focusChoices();
    return true;
  }
  const [right, down] = ARROWS[key];
  const distances = [...buttons].map(([button, spot]) => {
    const [x, y] = [spot.x - from.x, spot.y - from.y];
    const ahead = x * right + y * down;
    return [ahead > 0.001 ? ahead + 2 * Math.abs(x * down - y * right) : Infinity, button];
  });
  const [distance, nearest] = distances.reduce((best, other) => (other[0] < best[0] ? other : best));
  if (distance < Infinity) nearest.focus();
  return true;
}

function spotButton(spot) {
  const button = element("button", { className: spot.kind, title: sentence(spot.label) });
  button.setAttribute("aria-label", spot.label);
  button.dataset.action = spot.action;
  const percent = (part) => `${100 * part}%`;
  Object.assign(button.style, {
    left: percent(spot.x - spot.side / 2),
    top: percent(spot.y - spot.side / 2),
    width: percent(spot.side),
    height: percent(spot.side),
  });
  button.onclick = () => {
    if (spot.kind !== "die") return play(spot.action);
    chosenDice ^= spot.action;
    showChosenDice();
  };
  return button;
}

function showChosenDice() {
  let count = 0;
  for (const [button, spot] of buttons) {
    if (spot.kind !== "die") continue;
    const isChosen = (chosenDice & spot.action) !== 0;
    button.setAttribute("aria-pressed", isChosen);
    count += isChosen;
  }
  const move = choices?.moves[count ? chosenDice : choices.idle];
  byId("reroll").disabled = !count || !move;
  byId("reroll").textContent = count ? `Reroll ${count} ${count > 1 ? "dice" : "die"}` : "Reroll";
  byId("note").textContent = move?.note ?? (count ? "These dice cannot all be rerolled: keep one." : "");
}

byId("idle").onclick = () => play(choices.idle);
byId("reroll").onclick = () => play(chosenDice);
