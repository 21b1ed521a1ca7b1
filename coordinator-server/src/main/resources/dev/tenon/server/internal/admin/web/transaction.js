// One transaction: what it waits for, its conflicts with their actions, and its branches on a time line.

import {actionButton, read} from './api.js';
import {badge, card, code, duration, facts, field, h, muted, number, table, time, xidLink} from './dom.js';
import {auditTable, lockTable} from './lists.js';

const BRANCHES_SHOWN = 200;

const REMEDIES = {
  'keep-current': ['Keep current data', 'Nothing that this branch wrote will be undone, in the rows shown or in any other. Its locks are then released.'],
  'force-restore': ['Force restore', 'Every row that this branch wrote will be put back, over whatever it holds by then. The audit trail keeps the values shown.'],
  redirect: ['Redirect', 'The message will go to another topic instead of its own.'],
  park: ['Park', 'Tenon stops trying this message, so that you can redirect or discard it. It still holds back its queue or partition.'],
  discard: ['Discard', 'It will be dropped for good. Export it first if you may need it.'],
  retry: ['Retry', 'The branch is tried again as the application made it, whatever was chosen before. It parks again unless the cause is gone.'],
};

const OVERRULES = {
  commit: ['Overrule: commit', 'If it did not commit, its messages go out and its other writes stay without its rows there. Some of those writes may never have committed either, and its caller may have been told that it rolled back.'],
  'roll-back': ['Overrule: roll back', 'If it did commit, its rows there stay while its other writes are undone and its messages dropped, and its caller may have been told that it committed.'],
};

export function value(difference, text, colour) {
  if (text == null) return muted(difference.column ? 'NULL' : 'no row');
  return h('code', {class: `value ${colour}`}, text);
}

const differenceTable = differences => differences.length > 0 && table(
  ['Table', 'Key', 'Column', 'Before this branch', 'Expected: what it wrote', 'Found'],
  differences.map(one => [
    one.table, code(one.key), one.column || muted('whole row'),
    value(one, one.before, 'green'), value(one, one.expected, 'blue'), value(one, one.found, 'red')]));

function download(message) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(message, null, 2)], {type: 'application/json'}));
  h('a', {href, download: `tenon-message-${message.branch}.json`}).click();
}

const remedyButton = (path, branch, action) => actionButton({
  title: REMEDIES[action][0],
  warning: REMEDIES[action][1],
  path: `${path}/branches/${branch.id}/resolve`,
  order: {action, revision: branch.revision},
  fields: action === 'redirect' && field('Topic or exchange', {name: 'topic', required: true}),
}, !['retry', 'park'].includes(action) && 'danger');

function conflict(path, branch) {
  const {reason, differences, details, bodyBytes} = branch.parking;
  // The revision makes a branch that has parked again differ from the card on show, whose buttons carry the old one.
  return h('section', {class: 'card alarm conflict', 'data-revision': branch.revision},
    h('h2', {}, `Parked on ${branch.resource}: branch `, code(branch.id)),
    h('p', {}, reason),
    differenceTable(differences),
    facts([...Object.entries(details), ['body', bodyBytes > 0 && `${number(bodyBytes)} bytes`]]),
    h('div', {class: 'row choices'},
      branch.actions.map(action => remedyButton(path, branch, action)),
      branch.kind !== 'jdbc' && actionButton({
        title: 'Export',
        warning: 'Saves it as a JSON file, with its body in Base64. It stays parked.',
        path: `${path}/branches/${branch.id}/export`,
        then: download,
      })));
}

const delegationCard = (path, {resource, at, heldBack}) => h('section', {class: 'card delegation'},
  h('h2', {}, `Its decision lies with ${resource}`),
  facts([['Since', time(at)], ['Holds back', heldBack.length && heldBack.map(held => h('div', {}, held))]]),
  h('div', {class: 'row choices'}, Object.entries(OVERRULES).map(([action, [title, risk]]) => actionButton({
    title,
    warning: `Only “${resource}” knows the true outcome. Go on only if that database is gone for good. ${risk}`,
    path: `${path}/overrule`,
    order: {action, resource},
  }, 'danger'))));

/** Phase one and phase two each get their own scale: a parked branch would otherwise squeeze phase one to nothing. */
function timeline(path, transaction, branches) {
  const start = Date.parse(transaction.startedAt);
  const end = transaction.finishedAt ? Date.parse(transaction.finishedAt) : start + transaction.ageMillis;
  const decided = transaction.decidedAt ? Date.parse(transaction.decidedAt) : null;
  const part = (at, from, to) => Math.min(1, Math.max(0, (at - from) / Math.max(1, to - from)));
  const middle = decided == null ? 100 : 50;
  const span = (style, left, right) => h('div', {class: `span ${style}`, style: {left: `${left}%`, width: `${right - left}%`}});
  const track = branch => h('div', {class: 'track'},
    span('active', middle * part(Date.parse(branch.registeredAt), start, decided ?? end) * 0.99, middle),
    decided != null && [
      span(branch.state, middle, middle + middle * (branch.doneAt ? part(Date.parse(branch.doneAt), decided, end) : 1)),
      h('div', {class: 'decision', style: {left: `${middle}%`}})]);
  const scale = h('div', {class: 'track'},
    h('span', {}, `Undecided: ${duration(Math.max(0, (decided ?? end) - start))}`),
    decided != null && h('span', {style: {left: `${middle}%`}}, `Phase two: ${duration(Math.max(0, end - decided))}`));
  return table(
    ['Branch', 'Resource', 'Kind', 'State', scale],
    branches.slice(0, BRANCHES_SHOWN).map(branch => [
      code(branch.id), branch.resource, branch.marker ? 'marker' : branch.kind,
      [branch.doneAt && branch.resolution && !['retry', 'park'].includes(branch.resolution) ? badge(branch.resolution) : badge(branch.state),
        branch.failures > 0 && h('div', {class: 'muted'}, `${branch.failures} failed attempts`),
        branch.actions.includes('park') && remedyButton(path, branch, 'park')],
      track(branch)]),
    'It has no branch.');
}

function mainAction(path, state) {
  if (state === 'active') {
    return actionButton({
      title: 'Roll back',
      warning: 'Its writes will be undone and its messages dropped. If it commits first, nothing happens.',
      path: `${path}/rollback`,
    }, 'danger push');
  }
  if (state === 'delegated') {
    return actionButton({title: 'Look now', warning: 'An application looks for its marker without waiting for the back-off.', path: `${path}/retry`}, 'push');
  }
  return ['committing', 'rolling-back'].includes(state)
    && actionButton({title: 'Retry now', warning: 'Phase two is tried again without waiting for its back-off.', path: `${path}/retry`}, 'push');
}

// Reasons and waits name other transactions.
const withLinks = text => text.split(/\b([0-9a-f]{64})\b/).map((part, i) => i % 2 ? xidLink(part) : part);

export const transaction = xid => ({
  async draw() {
    const path = `transactions/${encodeURIComponent(xid)}`;
    const detail = await read(path);
    const one = detail.transaction;
    return [
      h('div', {class: 'row', id: 'title'}, h('h1', {}, one.name || 'Unnamed transaction'), badge(one.state), mainAction(path, one.state)),
      card(null, facts([
        ['Xid', code(one.xid)],
        ['Business key', one.businessKey],
        ['Started', time(one.startedAt)],
        ['Decision', one.decision.replace('-', ' ')],
        ['Delegated to', detail.delegation && detail.delegation.resource + (detail.delegation.overruled ? ', which an operator overruled' : '')],
        ['Reason', one.cause && [`${one.cause.replaceAll('-', ' ')}: `, withLinks(one.reason)]],
        ['Times out in', one.state === 'active' && duration(detail.timesOutInMillis)],
        ['Waiting for', detail.waitingFor.length && detail.waitingFor.map(wait => h('div', {}, withLinks(wait)))]])),
      one.state === 'delegated' && delegationCard(path, detail.delegation),
      detail.branches.filter(branch => branch.parking).map(branch => conflict(path, branch)),
      card(`Branches${detail.branches.length > BRANCHES_SHOWN ? `: the first ${BRANCHES_SHOWN} of ${number(detail.branches.length)}` : ''}`,
        timeline(path, one, detail.branches)),
      detail.locks.length > 0 && card(`Locks: ${number(detail.lockCount)}`, lockTable(detail.locks)),
      detail.audit.length > 0 && card('Operators’ actions',
        auditTable(detail.audit), differenceTable(detail.audit.flatMap(action => action.differences)))];
  },
});
