export const byId = (id) => document.getElementById(id);

export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const agentOptions = (agents) => agents.map(({ spec, name }) => new Option(name, spec));

/** A GET, or a POST of `fields`. A refusal throws an error with the server's words and status. */
export async function request(path, fields) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response;
  try {
    response = await fetch(`/api/${path}`, fields && { ...post, body: JSON.stringify(fields) });
  } catch {
    throw new Error("the ludi command is not answering: is it still running?");
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: "ludi failed: see its terminal" }));
  throw Object.assign(new Error(error), { status: response.status });
}

/** What a reload must keep is in the address: the game, the step and the list's filters. */
export const address = new URLSearchParams(location.search);

export function remember(fields) {
  for (const [name, value] of Object.entries(fields)) {
    if (value === null) address.delete(name);
    else address.set(name, value);
  }
  try {
    history.replaceState(null, "", `?${address}`);
  } catch {
    // Safari refuses a burst of these. The next one catches up.
  }
}
