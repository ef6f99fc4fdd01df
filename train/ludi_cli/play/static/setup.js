// The form for a new game.
import { byId, element } from "./shared.js";

const seatChoices = () => [...byId("seats").querySelectorAll("select")].map((select) => select.value);

export const agentOptions = (setup) => setup.agents.map(({ spec, name }) => new Option(name, spec));

/** Open the form, filled in as for `game`. `onStart` gets the seats and the variant. */
export function askForGame(setup, game, onStart) {
  const counts = Array.from({ length: setup.max_players }, (_, index) => index + 1);
  byId("players").replaceChildren(...counts.map((count) => new Option(count)));
  byId("variant").replaceChildren(...setup.variants.map((name) => new Option(name)));
  byId("players").value = game.seats.length;
  byId("variant").value = game.variant;
  showSeats(setup, game.seats);
  byId("players").onchange = () => showSeats(setup, seatChoices());
  byId("setup-form").onsubmit = () => onStart({ seats: seatChoices(), variant: byId("variant").value });
  byId("setup").showModal();
}

function showSeats(setup, chosen) {
  const rows = Array.from({ length: Number(byId("players").value) }, (_, seat) => {
    const select = element("select", {}, new Option(setup.human), ...agentOptions(setup));
    select.value = chosen[seat] ?? setup.agents[0].spec;
    return element("label", {}, `Seat ${seat}`, select);
  });
  byId("seats").replaceChildren(...rows);
}

byId("cancel").onclick = () => byId("setup").close();
