"use strict";

const TIMEOUT = 3000;  // ms for an answer
const FOLDED = 90;  // characters from which a text is folded
const byId = (id) => document.getElementById(id);
const made = (template) => byId(template).content.firstElementChild.cloneNode(true);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const ask = (path) => fetch(path, { signal: AbortSignal.timeout(TIMEOUT) });

let state = { cameras: [], fields: [], rows: [], forgotten: 0, stopped: null };
let cut = null;  // why the state is out of date
let lastAnswer = null, isHeld = false, release;
const figures = [], items = new Map();

// Writing the same text again would end the user's selection.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function clock(seconds) {
  const date = new Date(1000 * seconds), time = date.toLocaleTimeString([], { hourCycle: "h23" });
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? time : `${date.toLocaleDateString([], { month: "short", day: "numeric" })} ${time}`;
}

// A page that is served to another machine has no `navigator.clipboard`.
function copiedByCommand(text) {
  let isCopied = false;
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    isCopied = true;
  };
  document.addEventListener("copy", fill);
  const isAllowed = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isAllowed && isCopied;
}

async function copy(button, text) {
  const label = button.dataset.label ??= button.textContent;
  let isCopied = false;
  if (text) {
    try { await navigator.clipboard.writeText(text); isCopied = true; }
    catch { isCopied = copiedByCommand(text); }
  }
  button.textContent = isCopied ? "Copied" : "Not copied";
  clearTimeout(button.timer);
  button.timer = setTimeout(() => button.textContent = label, 1500);
}

function newItem(row) {
  const item = made("row"), fold = item.querySelector(".fold"), copier = item.querySelector(".copy");
  item.querySelector("span").textContent = row.label ?? `Unread ${row.kind}`;
  item.classList.toggle("code", row.kind !== "text");
  item.classList.toggle("unread", row.text === null);
  copier.onclick = () => copy(copier, row.text);
  fold.onclick = () => {
    const isFolded = item.classList.toggle("folded");
    fold.textContent = isFolded ? "More" : "Less";
    fold.ariaExpanded = !isFolded;
  };
  if (!item.classList.toggle("folded", row.label?.length > FOLDED)) fold.remove();
  if (row.text === null) copier.remove();
  return item;
}

// While the list is held, rows only change their words, and new ones go to the end.
function showRows() {
  const list = byId("readings"), gone = new Set(items.keys());
  state.rows.forEach((row, place) => {
    gone.delete(row.id);
    if (!items.has(row.id)) items.set(row.id, list.appendChild(newItem(row)));
    const item = items.get(row.id), number = state.cameras.findIndex((camera) => camera.source === row.source);
    const camera = state.cameras[number], isInView = row.in_view > 0 && !cut;
    const isUnknown = cut || state.stopped || camera.trouble;
    item.classList.toggle("in-view", isInView);
    say(item.querySelector("b"), isInView ? `In view${row.in_view > 1 ? ` ×${row.in_view}` : ""}` : isUnknown ? "Seen" : "Left");
    const details = [state.cameras.length > 1 && `camera ${number + 1}`, row.kind, row.partial && "partly hidden"];
    say(item.querySelector("i"), details.filter(Boolean).map((detail) => `· ${detail}`).join(" "));
    say(item.querySelector(".times"), `first seen ${clock(row.first)}${isInView ? "" : `, last ${clock(row.last)}`}`);
    if (!isHeld && list.children[place] !== item) list.insertBefore(item, list.children[place]);
  });
  for (const id of gone) {
    const item = items.get(id);
    item.classList.remove("in-view");
    say(item.querySelector("b"), "Left");
    if (!isHeld) { item.remove(); items.delete(id); }
  }
  say(byId("note"), isHeld && items.size ? "held still" : "");
  const count = state.forgotten;
  say(byId("forgotten"), count ? `${count} older ${count > 1 ? "readings were" : "reading was"} dropped from this list.` : "");
}

// Each camera's rows in view, or else the last that it gave.
function showFields() {
  const box = byId("fields"), body = box.querySelector("tbody"), several = state.cameras.length > 1;
  box.hidden = !state.fields.length;
  const rows = state.cameras.flatMap((camera, number) => {
    const name = several ? `${number + 1}: ` : "", isLive = !cut && !camera.trouble;
    if (isLive && camera.values.length) return camera.values.map((values) => [true, `${name}In view`, values]);
    const [time, values] = camera.last_row ?? [null, state.fields.map(() => null)];
    return [[false, `${name}${time ? `Last, ${clock(time)}` : "None yet"}`, values]];
  });
  const fill = (line, tag, texts) => texts.forEach((text, column) => {
    const cell = line.cells[column] ?? line.appendChild(document.createElement(tag));
    say(cell, cell.title = text ?? "–");
  });
  fill(box.querySelector("tr"), "th", ["", ...state.fields.map((field) => field.name)]);
  rows.forEach(([isInView, status, values], index) => {
    const line = body.rows[index] ?? body.insertRow();
    line.classList.toggle("in-view", isInView);
    fill(line, "td", [status, ...values]);
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
}

function showCameras() {
  const several = state.cameras.length > 1;
  byId("cameras").style.setProperty("--columns", Math.ceil(Math.sqrt(state.cameras.length)));
  const troubles = state.cameras.map((camera, number) => {
    const figure = figures[number] ??= newFigure(number);
    const trouble = state.stopped ? "stopped" : cut ? "no connection" : camera.trouble ?? figure.trouble;
    figure.classList.toggle("dead", Boolean(trouble));
    say(figure.querySelector("strong"), trouble ? `Not live: ${trouble}` : "");
    const name = figure.querySelector("span");
    say(name, name.title = `${several ? `${number + 1}: ` : ""}${camera.label}`);
    say(figure.querySelector("small"), trouble ? "" : [camera.size.join(" × "), `${camera.rate.toFixed(0)} fps`,
      `${(1000 * camera.age).toFixed(0)} ms old`, `${camera.dropped} dropped`].join(" · "));
    if (camera.size) figure.querySelector("svg").setAttribute("viewBox", `0 0 ${camera.size.join(" ")}`);
    return trouble;
  }).filter(Boolean);
  const stalled = several ? `${troubles.length} of ${figures.length} cameras` : troubles[0];
  const word = state.cameras.some((camera) => camera.size) ? "Stalled" : "Starting";
  const status = state.stopped ? `Stopped: ${state.stopped}` : cut ?? (troubles.length ? `${word}: ${stalled}` : "Live");
  say(byId("status"), status);
  document.body.classList.toggle("live", status === "Live");
  document.title = status === "Live" ? "vision-text" : "Not live · vision-text";
}

function newFigure(number) {
  const figure = byId("cameras").appendChild(made("camera"));
  for (const { at } of state.fields.filter((field) => field.at)) {
    const outline = figure.querySelector("g").appendChild(figure.querySelector("rect").cloneNode());
    ["x", "y", "width", "height"].forEach((name, index) => outline.setAttribute(name, at[index]));
  }
  letDrag(figure.querySelector("svg"));
  followPictures(number, figure);
  return figure;
}

// The overlay's own coordinates are the frame's pixels.
function letDrag(overlay) {
  const pixel = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const { width, height } = overlay.viewBox.baseVal, within = (value, most) => Math.round(Math.max(0, Math.min(value, most)));
    return [within(point.x, width), within(point.y, height)];
  };
  overlay.onpointerdown = (down) => {
    const [x0, y0] = pixel(down);
    overlay.setPointerCapture(down.pointerId);
    overlay.onpointermove = (move) => {
      const [x1, y1] = pixel(move);
      const place = { x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
      if (!place.width || !place.height) return;
      for (const other of document.querySelectorAll("svg > rect")) other.setAttribute("width", 0);
      for (const [name, value] of Object.entries(place)) overlay.firstChild.setAttribute(name, value);
      say(byId("place"), Object.values(place).join());
      byId("place").className = "chosen";
      byId("copy-place").hidden = false;
    };
  };
  overlay.onlostpointercapture = () => overlay.onpointermove = null;
}

async function followPictures(number, figure) {
  const image = figure.querySelector("img");
  let shown = "";
  while (!state.stopped) {
    if (document.hidden) { await pause(250); continue; }
    try {
      const answer = await ask(`picture${number}?shown=${shown}`), jpeg = await answer.blob();
      if (!answer.ok) throw new Error();
      if (jpeg.size) {
        const before = image.src;
        image.src = URL.createObjectURL(jpeg);
        await image.decode().finally(() => URL.revokeObjectURL(before));
        [shown, image.hidden] = [answer.headers.get("X-Picture"), false];
      }
      figure.trouble = null;
    } catch {
      figure.trouble = "the picture is not coming; trying again";
      await pause(500);
    }
  }
}

async function followState() {
  while (!state.stopped) {
    try {
      const answer = await ask("state");
      if (answer.status === 404) state.stopped = "this run is over; a new one prints a new address";
      else [state, cut, lastAnswer] = [await answer.json(), null, Date.now()];
    } catch {
      cut = `No connection to vision-text${lastAnswer ? ` since ${clock(lastAnswer / 1000)}` : ""}; trying again`;
    }
    if (state.stopped) cut = "stopped";
    show();
    await pause(cut ? 1000 : 250);
  }
}

function show() {
  showCameras();
  showFields();
  showRows();
}

const list = document.querySelector("section");
list.onpointerenter = () => { clearTimeout(release); isHeld = true; };
// A finger that lifts, or begins to scroll, is likely to come back.
list.onpointerleave = (event) => {
  release = setTimeout(() => { isHeld = false; show(); }, event.pointerType === "mouse" ? 0 : 3000);
};
byId("all").onclick = () => copy(byId("all"), state.rows.flatMap((row) => row.text ?? []).join("\n"));
byId("copy-place").onclick = () => copy(byId("copy-place"), byId("place").textContent);
followState();
