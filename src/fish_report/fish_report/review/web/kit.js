// What every page has: the server, the keys, messages and questions. Text is only ever set as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

export const paragraph = (text) => text && element("p", "", text);
export const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
export const number = (value) => Math.round(value).toLocaleString("en");

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", "", ...known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

export const placeFacts = ({ name, into, when }) => [["Time", when], ["Recording", name], ["At", into]];

export function say(text, isHint = false) {
  Object.assign(byId("message"), { textContent: text, className: isHint ? "hint" : "" });
}

export function show(id, ...children) {
  fill(id, ...children);
  byId(id).hidden = !children.some(Boolean);
}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("fishgauge review is not running. Start it again, and open the address that it gives.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const asJson = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const get = (name, query = {}) => call(`/api/${name}?${new URLSearchParams(query)}`);

// It returns only once the edit is on the disk. The alarm of a failure stays until something is saved.
export async function save(name, body = {}) {
  say("Saving…", true);
  try {
    const answer = await call(`/api/${name}`, asJson(body));
    show("alarm", answer.warning);
    say(answer.message ?? "Saved.");
    return answer;
  } catch (error) {
    say("");
    throw new Error(`Not saved. ${error.message}`);
  }
}

const SHOWN = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", "-": "−" };
let bindings = [];
let isBusy = false;

// Each binding is [key, label, action, mayRepeat]. One with no label is not shown.
export function bind(...all) {
  bindings = all.filter(Boolean);
  const buttons = bindings.filter(([, label]) => label).map(([key, label, action]) => {
    const shown = SHOWN[key] ?? (key.length > 1 ? key : key.toUpperCase());
    const button = element("button", "", element("kbd", "", shown), label);
    button.onclick = () => (button.blur(), act(action));
    return button;
  });
  fill("keys", ...buttons);
}

// One thing at a time: a key pressed during a save would judge a clip that nobody has seen yet.
export async function act(action) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await action();
  } catch (error) {
    show("alarm", error.message);
  } finally {
    document.body.ariaBusy = isBusy = false;
  }
}

addEventListener("keydown", (event) => {
  if (byId("dialog").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("a, button")) return;
  const [, , action, mayRepeat] = bindings.find(([key]) => key.toLowerCase() === event.key.toLowerCase()) ?? [];
  if (!action) return;
  event.preventDefault();
  if (mayRepeat || !event.repeat) act(action);
});

// Each field is [label, value, suggestions]. Gives their values, or null on Esc.
export function ask(...fields) {
  const dialog = byId("dialog");
  const inputs = fields.map(([, value]) => Object.assign(element("input", ""), { value: value ?? "", maxLength: 2000 }));
  const labels = fields.map(([label, , suggestions = []], place) => {
    const list = element("datalist", "", ...suggestions.map((each) => new Option(each)));
    inputs[place].setAttribute("list", (list.id = `suggestions${place}`));
    return element("label", "", label, inputs[place], list);
  });
  const help = `${inputs[1] ? "Tab for the next, " : ""}Enter to confirm, Esc to cancel.`;
  const form = element("form", "", ...labels, element("p", "note", help), Object.assign(element("button", ""), { hidden: true }));
  fill("dialog", form);
  dialog.showModal();
  inputs[0].select();
  return new Promise((resolve) => {
    dialog.oncancel = () => resolve(null);
    form.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      resolve(inputs.map((input) => input.value));
    };
  });
}

export function leavingKeys(stop) {
  async function finish() {
    say("Writing the report…", true);
    await call("/api/leave", asJson({ for_good: true }));
    stop();
    bind();
    say("");
    fill("side");
    document.querySelector("nav").hidden = true;
    show("notice", element("h2", "", "Finished"), paragraph("Your edits are saved, and the report in the results folder has them. You can close this tab."));
  }
  return [["p", "Report", () => open("/report.html", "_blank")], ["q", "Finish", finish]];
}

addEventListener("pagehide", () => fetch("/api/leave", { ...asJson({ for_good: false }), keepalive: true }));
