// The flow of a game: show each step, wait for a person or ask an agent, and go on.
import { agentOptions, askForGame } from "./setup.js";
import { byId, element, request, sentence } from "./shared.js";
import { focusChoices, offer, pointAt, showPictures, steer } from "./table.js";

const PAUSE = 700;
const LETTER_KEYS = { b: "idle", r: "reroll", h: "hint" };
const NOT_FOUND = 404;
const STALE = 409;

let setup;
let game;
let view;
let task = 0;
let usesKeyboard = false;

class Superseded extends Error {}

/** Run `work` in place of whatever is running. It awaits through `wait`, where it may be ended. */
async function begin(work) {
  const mine = ++task;
  const wait = async (promise) => {
    const value = await promise;
    if (mine !== task) throw new Superseded();
    return value;
  };
  byId("error").hidden = true;
  byId("run").textContent = "Watch";
  byId("hint").disabled = true;
  offer(null);
  try {
    await work(wait);
  } catch (error) {
    if (mine !== task) return;
    if (error.status === STALE) {
      byId("saved").textContent = "That move came too late: this game went on in another window.";
      setTimeout(() => mine === task && begin(resume), PAUSE);
    } else {
      byId("headline").textContent = "The game has stopped";
      showError(error, () => begin(game && error.status !== NOT_FOUND ? resume : load));
    }
  }
}

function showError(error, retry) {
  byId("error-text").textContent = `Error: ${error.message}`;
  Object.assign(byId("retry"), { hidden: !retry, onclick: retry });
  byId("error").hidden = false;
}

const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE));

async function load(wait) {
  setup = await wait(request("setup"));
  if (setup.replay) {
    adopt(setup.replay);
    return resume(wait);
  }
  byId("adviser").replaceChildren(...agentOptions(setup));
  const id = new URLSearchParams(location.search).get("game");
  const open = id && request(`games/${encodeURIComponent(id)}`).catch(() => null);
  adopt((await wait(open)) || (await wait(request("games", {}))));
  await resume(wait);
}

function adopt(summary) {
  game = summary;
  document.title = `${game.title} · Ludi`;
  byId("title").textContent = game.title;
  byId("rules-text").innerHTML = game.rules;
  byId("show-rules").disabled = false;
  byId("saved").textContent = "";
  byId("stepper").hidden = true;
  byId("turn").className = `panel ${game.has_notes || setup.replay ? "tall" : "short"}`;
  for (const id of ["save", "show-setup"]) byId(id).hidden = Boolean(setup.replay);
  if (!setup.replay) history.replaceState(null, "", `?game=${game.id}`);
}

async function resume(wait) {
  if (setup.replay) {
    await show(wait, view?.step ?? 0, false);
    byId("stepper").hidden = false;
    return;
  }
  const { last } = await wait(request(`games/${game.id}`));
  await show(wait, last, false);
  await playOn(wait);
}

async function show(wait, step, animated) {
  view = await wait(request(`games/${game.id}/steps/${step}`));
  byId("status").textContent = sentence(view.status);
  byId("headline").textContent = view.headline;
  byId("captions").replaceChildren(...view.captions.map((caption) => element("li", {}, caption)));
  byId("help").hidden = view.turn === "over" || !game.seats.includes(setup.human);
  Object.assign(byId("step"), { max: view.last, value: step });
  byId("back").disabled = step === 0;
  byId("forward").disabled = step === view.last;
  showAdvice("", []);
  await wait(showPictures(view, animated));
}

const isReviewing = () => !byId("stepper").hidden;

/** Show the steps not yet seen, and let agents move, until a person is to move or it is over. */
async function playOn(wait) {
  while (view.step < view.last || view.turn === "agent") {
    // A step within a move, such as a failed reroll, stays twice as long.
    const meanwhile = view.step < view.last ? pause().then(pause) : send("agent-move", {});
    await wait(Promise.all([pause(), meanwhile]));
    await show(wait, view.step + 1, true);
  }
  byId("stepper").hidden = view.turn !== "over";
  if (view.turn === "over") return;
  offer(view.choices, (action) =>
    begin(async (wait) => {
      byId("saved").textContent = "";
      await wait(send("move", { action }));
      await show(wait, view.step + 1, true);
      await playOn(wait);
    }),
  );
  byId("hint").disabled = false;
  if (usesKeyboard && document.activeElement === document.body) focusChoices();
}

async function send(route, fields) {
  const { saved } = await request(`games/${game.id}/${route}`, { step: view.step, ...fields });
  if (saved) byId("saved").textContent = saved;
}

function showAdvice(words, exact, action) {
  byId("advice").textContent = words;
  byId("exact").hidden = !exact.length;
  byId("values").replaceChildren(
    ...exact.map(([other, move, value]) => {
      const className = other === action ? "advised" : "";
      return element("li", { className }, sentence(move), element("span", {}, value));
    }),
  );
}

async function askForHint() {
  const asked = view;
  showAdvice("Thinking… The first exact hint can take a while.", []);
  try {
    const fields = { step: view.step, agent: byId("adviser").value };
    const { action, words, exact } = await request(`games/${game.id}/hint`, fields);
    if (asked !== view) return;
    showAdvice(words, exact, action);
    pointAt(action);
  } catch (error) {
    if (asked === view) showAdvice(`Error: ${error.message}`, []);
  }
}

/** The game in progress goes on if the new one is refused. */
async function startGame(fields) {
  byId("saved").textContent = "Dealing…";
  try {
    adopt(await request("games", fields));
    begin(resume);
  } catch (error) {
    byId("saved").textContent = "";
    showError(error);
  }
}

async function save() {
  try {
    byId("saved").textContent = (await request(`games/${game.id}/save`, {})).saved;
  } catch (error) {
    showError(error);
  }
}

function goTo(step) {
  if (step >= 0 && step <= view.last) begin((wait) => show(wait, step, step === view.step + 1));
}

function runOrPause() {
  if (byId("run").textContent === "Pause") return goTo(view.step);
  begin(async (wait) => {
    byId("run").textContent = "Pause";
    await show(wait, (view.step + 1) % (view.last + 1), true);
    while (view.step < view.last) {
      await wait(pause());
      await show(wait, view.step + 1, true);
    }
    byId("run").textContent = "Watch";
  });
}

function onKey(event) {
  usesKeyboard = true;
  const isElsewhere = event.target.closest("dialog, select, input, ol");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  const stride = isReviewing() && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const button = byId(LETTER_KEYS[event.key.toLowerCase()]);
  if (stride) goTo(view.step + stride);
  else if (button?.offsetParent && !event.repeat) button.click();
  else if (!steer(event.key)) return;
  event.preventDefault();
}

byId("hint").onclick = askForHint;
byId("save").onclick = save;
byId("show-rules").onclick = () => byId("rules").showModal();
byId("show-setup").onclick = () => askForGame(setup, game, startGame);
byId("back").onclick = () => goTo(view.step - 1);
byId("forward").onclick = () => goTo(view.step + 1);
byId("step").oninput = () => goTo(Number(byId("step").value));
byId("run").onclick = runOrPause;
document.addEventListener("keydown", onKey);
document.addEventListener("pointerdown", () => (usesKeyboard = false));
begin(load);
