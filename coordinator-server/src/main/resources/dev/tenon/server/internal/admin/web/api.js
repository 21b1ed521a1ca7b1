// Calls the admin API. The token stays in this tab and travels in a header, so no other site's request carries it.

import {field, h} from './dom.js';

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function call(path, options) {
  const token = sessionStorage.getItem('token');
  const headers = {'Content-Type': 'application/json', ...(token && {Authorization: `Bearer ${token}`})};
  let response;
  try {
    response = await fetch(`api/v1/${path}`, {...options, headers, redirect: 'manual', signal: AbortSignal.timeout(20000)});
  } catch {
    throw new Refused(0, 'The coordinator does not answer.');
  }
  if (response.type === 'opaqueredirect') throw new Refused(307, 'This node does not lead. Use the leader’s console.');
  const body = await response.json().catch(() => ({error: `The answer has HTTP status ${response.status} and is not Tenon’s.`}));
  if (!response.ok || body.error) throw new Refused(response.status, body.error);
  return body;
}

/** What this node says of itself. */
export const ask = path => call(path, {});

/** Reads this node's copy: a browser cannot follow a redirect to the leader, which is another origin. */
export const read = (path, parameters = {}) => call(`${path}?${new URLSearchParams({...parameters, local: true})}`, {});

/**
 * Says what an action does, asks who takes it and why, and sends it. The order is fixed when the dialog opens, so it
 * applies to what the operator was looking at.
 */
export function confirm({title, warning, path, order = {}, fields = [], then = () => {}}) {
  const problem = h('p', {class: 'error', role: 'alert'});
  const submit = h('button', {class: 'primary'}, title);
  const onsubmit = async event => {
    event.preventDefault();
    const entered = Object.fromEntries(new FormData(event.target));
    localStorage.setItem('operator', entered.operator);
    submit.disabled = true;
    try {
      then(await call(path, {method: 'POST', body: JSON.stringify({...entered, ...order})}));
      dialog.close();
      dispatchEvent(new Event('acted'));
    } catch (refused) {
      problem.textContent = refused.message;
      submit.disabled = false;
    }
  };
  const dialog = h('dialog', {onclose: () => dialog.remove()},
    h('form', {class: 'stack', onsubmit},
      h('h1', {}, title),
      h('p', {}, warning),
      fields,
      field('Your name', {name: 'operator', required: true, maxlength: 512, value: localStorage.getItem('operator')}),
      field('Why, for the audit trail', {name: 'note', maxlength: 1000}),
      problem,
      h('div', {class: 'row'}, h('button', {type: 'button', class: 'push', onclick: () => dialog.close()}, 'Cancel'), submit)));
  document.body.append(dialog);
  dialog.showModal();
}

export const actionButton = (action, style) => h('button', {class: style, onclick: () => confirm(action)}, action.title);
