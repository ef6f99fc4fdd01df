export const byId = (id) => document.getElementById(id);

export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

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
