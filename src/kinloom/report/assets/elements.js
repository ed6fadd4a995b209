// Building the page's elements and unpacking its data. Strings only ever become text nodes.

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const range = (length) => Array.from({ length }, (_, at) => at);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat());
  return made;
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => NUMBERS.format(value);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function bases(count) {
  const [unit, size] =
    [
      ["Gb", 1e9],
      ["Mb", 1e6],
      ["kb", 1e3],
    ].find((each) => count >= each[1]) ?? [];
  return unit ? `${(count / size).toFixed(count < 10 * size ? 2 : 1)} ${unit}` : `${count} bp`;
}

async function unpackBytes(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const unpackJson = async (id) => JSON.parse(new TextDecoder().decode(await unpackBytes(id)));

function onActivation(target, act) {
  target.tabIndex = 0;
  target.onclick = act;
  target.onkeydown = (event) => event.key === "Enter" && act();
}
