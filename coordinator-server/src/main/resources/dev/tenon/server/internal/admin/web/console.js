// Chooses the page from the address, and keeps it current.

import {ask} from './api.js';
import {card, field, h, nodes} from './dom.js';
import {audit, cluster, locks, overview, resources, transactions} from './lists.js';
import {orphans} from './orphans.js';
import {transaction} from './transaction.js';

const REFRESH_MILLIS = 2000;
const PAGES = new Map(Object.entries({transactions, locks, resources, orphans, cluster, audit}));
const main = document.querySelector('main');

let current;
let pressed = false;

function open() {
  const [, name, xid, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash);
  const page = name === 'transactions' && xid
    ? transaction(xid)
    : (PAGES.get(name) ?? overview)(Object.fromEntries(new URLSearchParams(query)));
  current = {page, body: h('div', {class: 'stack'}), round: 0};
  main.replaceChildren(...nodes([page.fixed, current.body]));
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#/${name}` ? 'page' : null;
  refresh(current);
}

async function refresh(shown) {
  const round = ++shown.round;
  const outcome = await ask('cluster')
    .then(async view => ({view, content: await shown.page.draw(view)}))
    .catch(failure => ({failure}));
  if (shown !== current || round !== shown.round) return;
  const {view, content, failure} = outcome;
  if (failure?.status === 401) return signIn();
  if (view) {
    describeNode(view);
    replace(shown.body, content);
  } else if (failure.status === 400 || failure.status === 404) {
    replace(shown.body, card(null, failure.message));
  } else {
    announce(`${failure.message} What is shown may be out of date.`);
  }
  if (!shown.page.once || failure) schedule(shown, round);
}

/** A redraw would swallow a click, or drop text that is being copied. */
function schedule(shown, round) {
  setTimeout(() => {
    if (shown !== current || round !== shown.round) return;
    if (document.hidden || !getSelection().isCollapsed) schedule(shown, round);
    else refresh(shown);
  }, REFRESH_MILLIS);
}

/** Keeps the parts that have not changed, and with them the keyboard's focus. */
function replace(body, content) {
  if (pressed && body.hasChildNodes()) return;
  const parts = nodes(content);
  parts.forEach((part, i) => {
    const old = body.children[i];
    if (!old) body.append(part);
    else if (!old.isEqualNode(part)) old.replaceWith(part);
  });
  [...body.children].slice(parts.length).forEach(old => old.remove());
}

function describeNode(view) {
  const leader = view.members.find(member => member.leader && member.address !== view.node);
  document.querySelector('#node').textContent = `${view.node} · ${view.leading ? 'leader' : 'follower'}`;
  if (view.leading) announce();
  else if (!leader) announce('The cluster has no leader. This is one node’s copy, and no action can be taken.');
  else {
    announce('This node follows, so its copy may be a moment behind. For charts and actions, open ',
      h('a', {href: `${leader.adminUrl}/${location.hash}`}, 'the leader’s console'), '.');
  }
}

function announce(...parts) {
  const banner = document.querySelector('#banner');
  banner.replaceChildren(...parts);
  banner.hidden = !parts.length;
}

function signIn() {
  const refused = sessionStorage.getItem('token') != null;
  sessionStorage.removeItem('token');
  current = null;
  const onsubmit = event => {
    event.preventDefault();
    sessionStorage.setItem('token', encodeNonAscii(new FormData(event.target).get('token').trim()));
    open();
  };
  main.replaceChildren(h('form', {class: 'card stack sign-in', onsubmit},
    h('h1', {}, 'Sign in'),
    field('Operator token', {name: 'token', type: 'password', required: true}),
    refused && h('p', {class: 'error', role: 'alert'}, 'That is not the operator token.'),
    h('button', {class: 'primary'}, 'Sign in')));
  main.querySelector('input').focus();
}

/** A header cannot carry such text, and the request would fail as if the coordinator were down. */
const encodeNonAscii = text => text.replace(/[^ -~]+/g, encodeURIComponent);

addEventListener('hashchange', open);
addEventListener('acted', () => current && refresh(current));
addEventListener('pointerdown', event => pressed = event.button === 0);
addEventListener('pointerup', () => pressed = false);
addEventListener('pointercancel', () => pressed = false);
open();
