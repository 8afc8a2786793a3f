// Listens to an event stream with a library's defaults, and prints a line for each frame:
//
//   node eventsource-library.js LIBRARY URL

const [library, url] = process.argv.slice(2);

// What the libraries expect of a page.
globalThis.window = globalThis;
globalThis.document = Object.assign(new EventTarget(), { readyState: "complete" });

// event-source-polyfill logs each lost connection.
console.error = () => {};

/** @param {{ data: string }} event */
function onmessage({ data }) {
  const frame = JSON.parse(data || '{"type":"empty"}');
  console.log(frame.type === "push" ? `push ${frame.data}` : frame.type);
}

const { default: exported } = await import(library);
if (exported.EventSourcePolyfill) {
  new exported.EventSourcePolyfill(url).onmessage = onmessage;
} else {
  await exported.fetchEventSource(url, { onmessage });
}
