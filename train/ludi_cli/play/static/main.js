// The flow of a game: show each step, wait for a person or ask an agent, and go on.
import { markStep, review, showHint } from "./advice.js";
import { setUpGames, showRecord } from "./games.js";
import { askForGame } from "./setup.js";
import { address, agentOptions, byId, element, remember, request, sentence } from "./shared.js";
import { focusChoices, offer, pointAt, showPictures, steer } from "./surface.js";

const PAUSE = 700;
const DOUBLE_TAP = 500;
const KEYS = { b: "idle", r: "reroll", s: "slide", escape: "undo", h: "hint", n: "next-game", p: "previous-game" };
const NOT_FOUND = 404;
const STALE = 409;

let setup;
let game;
let view;
let wantedStep = 0; // ahead of `view.step` while keys come faster than pictures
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
      byId("notice").textContent = "That move came too late: this game went on in another window.";
      setTimeout(() => mine === task && begin(resume), PAUSE);
    } else {
      byId("headline").textContent = "The game has stopped";
      showError(error, error.status === NOT_FOUND ? "Deal a new game" : "Try again");
    }
  }
}

function showError(error, remedy) {
  byId("error-text").textContent = `Error: ${error.message}`;
  Object.assign(byId("retry"), { hidden: !remedy, textContent: remedy });
  byId("error").hidden = false;
}

const pause = (time = PAUSE) => new Promise((resolve) => setTimeout(resolve, time));

/** Show what the address names. */
async function load(wait) {
  setup = await wait(request("setup"));
  if (setup.replay) {
    setUpGames(setup, (number) => (remember({ game: number, step: null }), begin(loadRecord)));
    return loadRecord(wait);
  }
  const id = address.get("game");
  const unlessGone = (error) => (error.status === NOT_FOUND ? null : Promise.reject(error));
  const open = id && (await wait(request(`games/${encodeURIComponent(id)}`).catch(unlessGone)));
  if (id && !open) {
    byId("notice").textContent = "Your game is no longer open, as happens when ludi restarts. This is a new game.";
  }
  adopt(open || (await wait(request("games", {}))));
  await resume(wait);
}

async function loadRecord(wait) {
  const number = /^\d+$/.test(address.get("game")) ? Number(address.get("game")) : setup.replay.game;
  showRecord(number);
  setReviewing(false);
  try {
    adopt(await wait(request(`games/${number}`)));
  } catch (error) {
    if (error.status) showPictures({ surface: "", cards: [] }); // they are another game's
    throw error;
  }
  byId("record-result").textContent = game.result;
  await reviewFrom(wait, 0);
}

function adopt(summary) {
  game = summary;
  document.title = `${game.title} · Ludi`;
  byId("title").textContent = game.title;
  byId("rules-text").innerHTML = game.rules;
  byId("show-rules").disabled = false;
  setReviewing(false);
  for (const id of ["save", "show-setup", "latest"]) byId(id).hidden = Boolean(setup.replay);
  if (String(game.id) !== address.get("game")) remember({ game: game.id, step: null });
  if (setup.replay) return;
  const adviser = byId("adviser").value;
  byId("adviser").replaceChildren(...agentOptions(game.agents));
  if (game.agents.some(({ spec }) => spec === adviser)) byId("adviser").value = adviser;
}

async function resume(wait) {
  game.last = (await wait(request(`games/${game.id}`))).last;
  await show(wait, game.last, false);
  await playOn(wait);
}

async function show(wait, step, animated) {
  wantedStep = step;
  view = await wait(request(`games/${game.id}/steps/${step}`));
  game.last = view.last;
  byId("status").textContent = sentence(view.status);
  byId("headline").textContent = view.headline;
  byId("captions").replaceChildren(...view.captions.map((caption) => element("li", {}, caption)));
  const before = view.begins_turn ? element("small", {}, `after ${view.captions[1]}`) : "";
  byId("latest").replaceChildren(view.captions[0], before);
  byId("help").hidden = view.turn === "over" || !game.seats.includes(setup.human);
  Object.assign(byId("step"), { max: view.last, value: step });
  byId("step-count").textContent = `Step ${step} of ${view.last}`;
  byId("back").ariaDisabled = step === 0; // a disabled button would swallow the keys
  byId("forward").ariaDisabled = step === view.last;
  showHint();
  markStep(step);
  await wait(showPictures(view, animated));
}

const isReviewing = () => !byId("stepper").hidden;

function setReviewing(on) {
  byId("stepper").hidden = !on;
  review(on ? game : null, goTo);
}

/** Step through a game that is over, from the step in the address if there is one. */
async function reviewFrom(wait, usual) {
  const step = /^\d+$/.test(address.get("step")) ? Math.min(address.get("step"), game.last) : usual;
  setReviewing(true);
  await show(wait, step, false);
}

/** Show the steps not yet seen, and let agents move, until a person is to move or it is over. */
async function playOn(wait) {
  while (view.step < view.last || view.turn === "agent") {
    await wait(Promise.all([pause(), view.step === view.last && send("agent-move", {})]));
    await show(wait, view.step + 1, true);
  }
  if (view.turn === "over") return reviewFrom(wait, view.last);
  offer(view.choices, { play, preview });
  byId("hint").disabled = false;
  if (usesKeyboard && [document.body, byId("hint")].includes(document.activeElement)) focusChoices();
}

function play(action, wasPreviewed = false) {
  begin(async (wait) => {
    byId("notice").textContent = "";
    const settled = pause(DOUBLE_TAP); // so that a second tap cannot play the next person's move
    await wait(send("move", { action }));
    await show(wait, view.step + 1, !wasPreviewed);
    if (view.choices) await wait(settled);
    await playOn(wait);
  });
}

const ask = (route, fields) => request(`games/${game.id}/${route}`, { step: view.step, ...fields });

const preview = (action) => ask("preview", { action }).then(({ surface }) => surface, showError);

async function send(route, fields) {
  const { saved } = await ask(route, fields);
  if (saved) byId("notice").textContent = saved;
}

/** The focus waits on the button and then goes to the hinted move, so Enter can play no other. */
async function askForHint() {
  const asked = task;
  byId("hint").focus({ preventScroll: true });
  showHint({ words: "Thinking… The first hint can take a while." });
  try {
    const hint = await ask("hint", { agent: byId("adviser").value });
    if (asked !== task) return;
    showHint(hint);
    const hasWaited = [document.body, byId("hint")].includes(document.activeElement);
    if (hasWaited) pointAt(hint.action).focus({ preventScroll: true });
  } catch (error) {
    if (asked === task) showHint({ words: `Error: ${error.message}` });
  }
}

async function save() {
  try {
    byId("notice").textContent = (await request(`games/${game.id}/save`, {})).saved;
  } catch (error) {
    showError(error);
  }
}

function goTo(step) {
  if (step < 0 || step > game.last) return;
  remember({ step });
  begin((wait) => show(wait, step, step === view?.step + 1));
}

function runOrPause() {
  if (byId("run").textContent === "Pause") return goTo(wantedStep);
  begin(async (wait) => {
    byId("run").textContent = "Pause";
    for (let step = (wantedStep + 1) % (game.last + 1); step <= game.last; step++) {
      remember({ step });
      await show(wait, step, true);
      if (step < game.last) await wait(pause());
    }
    byId("run").textContent = "Watch";
  });
}

function onKey(event) {
  usesKeyboard = true;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const isElsewhere = event.target.closest("dialog, select, input, ol");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  const steps = { ArrowLeft: wantedStep - 1, ArrowRight: wantedStep + 1, Home: 0, End: game?.last };
  const button = byId(KEYS[event.key.toLowerCase()]);
  if (isReviewing() && event.key in steps) goTo(steps[event.key]);
  else if (button?.offsetParent && !event.repeat) button.click();
  else if (!steer(event.key)) return;
  event.preventDefault();
}

function onDealt(dealt) {
  adopt(dealt);
  begin(resume);
}

byId("hint").onclick = askForHint;
byId("save").onclick = save;
byId("retry").onclick = () => begin(load);
byId("show-rules").onclick = () => byId("rules").showModal();
byId("show-setup").onclick = () => askForGame(setup, game, onDealt);
byId("back").onclick = () => goTo(wantedStep - 1);
byId("forward").onclick = () => goTo(wantedStep + 1);
byId("step").oninput = () => goTo(Number(byId("step").value));
byId("run").onclick = runOrPause;
document.addEventListener("keydown", onKey);
document.addEventListener("pointerdown", () => (usesKeyboard = false));
begin(load);
