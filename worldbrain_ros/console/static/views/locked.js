// The screen for a missing or wrong secret.

import { Button } from "../controls/button.js";
import { Field } from "../controls/fields.js";
import { html, useState } from "../lib/preact.js";
import { secret } from "../lib/secret.js";

export function Locked() {
  const [link, setLink] = useState("");
  function open(event) {
    event.preventDefault();
    location.replace(`#${link.trim().split("#").at(-1)}`);
  }
  return html`<main class="locked"><form class="stack" onSubmit=${open}>
    <img src="icon.svg" alt="" />
    <h1>${secret() ? "This link does not work" : "This page needs its link"}</h1>
    <p>
      ${
        secret()
          ? "Its secret is cut short or out of date, so this page cannot see or stop the robot."
          : "The link ends in a secret, which keeps others from driving the robot."
      }
    </p>
    <p>Ask whoever runs the robot for the link that <code>worldbrain console</code> printed.</p>
    <${Field} label="Paste the whole link" required value=${link} set=${setLink} />
    <${Button} look="primary" type="submit">Open the console<//>
  </form></main>`;
}
