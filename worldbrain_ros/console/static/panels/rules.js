// The site's rules.

import { AreYouSure, Button, Outcome } from "../controls/button.js";
import { Empty, Heading } from "../controls/fields.js";
import { Icon } from "../controls/icon.js";
import { order, useTask } from "../lib/api.js";
import { html, useState } from "../lib/preact.js";
import { useOperator, useStore } from "../lib/store.js";
import { capital, dotted, plain, ruleTimes, ruleTitle, who } from "../lib/words.js";
import { RuleForm } from "./rule_form.js";

function Rule({ rule, operator }) {
  const task = useTask();
  return html`<li class="item kind-${rule.kind}" aria-label="${ruleTitle(rule)}: ${rule.reason}">
    <div class="heading">
      <span class="tile"><${Icon} name=${rule.kind} /></span>
      <h3>${ruleTitle(rule)}<small>${capital(rule.where)}</small></h3>
      <span class="badge ${rule.in_force ? "" : "quiet"}">
        ${rule.in_force ? "In force" : "Not now"}
      </span>
    </div>
    <p>${rule.reason}</p>
    <div class="row last">
      <p class="hint">${dotted(ruleTimes(rule), `set by ${who(rule.by)}`)}</p>
      ${
        operator &&
        html`<${AreYouSure} question="Lift this rule?" yes="Yes, lift it" task=${task}
        does=${() => order("remove_rule", { id: rule.id })}>Lift<//>`
      }
    </div>
    <${Outcome} task=${task} />
  </li>`;
}

export function Rules({ shown }) {
  const operator = useOperator();
  const rules = useStore((s) => s.rules);
  const [screen, setScreen] = useState({});
  if (operator && screen.form) {
    return html`<${RuleForm} shown=${shown} close=${(note) => setScreen({ back: true, note })} />`;
  }
  return html`<${Heading} title="Rules" focus=${screen.back}>
      ${
        operator &&
        html`<${Button} look="primary" icon="plus"
        onClick=${() => setScreen({ form: true })}>New rule<//>`
      }
    <//>
    ${screen.note && html`<p class="notice warn" role="status">${plain(screen.note)}</p>`}
    ${
      rules.length
        ? html`<ul class="stack">
          ${rules.map((rule) => html`<${Rule} key=${rule.id} rule=${rule} operator=${operator} />`)}
        </ul>`
        : html`<${Empty} icon="rules">
          No rules. A rule closes an area, slows the robot there, or makes it go round or ask first.
        <//>`
    }`;
}
