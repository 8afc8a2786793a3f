// Shows the welcome page or the signed-in console, whichever the key allows.
import { apiKey, session, signIn } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { message, updateTimes } from "./lib/format.js";
import { shell } from "./views/shell.js";
import { welcome } from "./views/welcome.js";

let showing = new AbortController();

/** @param {string} [problem] why the user is not signed in */
function show(problem) {
  showing.abort();
  showing = new AbortController();
  fill(document.body, apiKey() ? shell(showing.signal) : welcome(showing.signal, problem));
}

/** Signs in with a link of the form /#key=…, and takes the key out of the address bar. */
function followKeyLink() {
  const key = /^#key=(.*)/.exec(location.hash)?.[1];
  if (key === undefined) return false;
  history.replaceState(null, "", location.pathname);
  Promise.resolve(key)
    .then(decodeURIComponent)
    .then(signIn)
    .catch((error) => show(message(error)));
  return true;
}

session.addEventListener("change", (event) => show(/** @type {CustomEvent} */ (event).detail));
addEventListener("hashchange", followKeyLink);
setInterval(updateTimes, 1000);
if (!followKeyLink()) show();
