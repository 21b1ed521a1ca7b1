// The pages that list things. A page has a part that is drawn once, and `draw`, which is called at each refresh.

import {actionButton, ask, read} from './api.js';
import {chart} from './chart.js';
import {badge, card, code, duration, facts, field, h, muted, number, table, time, xidLink} from './dom.js';

const STATES = ['all', 'live', 'active', 'delegated', 'committing', 'rolling-back', 'parked', 'finished', 'committed', 'rolled-back'];

const transactionTable = (list, ifEmpty) => table(
  ['Transaction', 'State', 'Name', 'Business key', 'Resources', 'Started', 'Duration'],
  list.map(one => [
    xidLink(one.xid), badge(one.state), one.name, one.businessKey, one.resources.join(', '), time(one.startedAt),
    duration(one.finishedAt ? Math.max(0, Date.parse(one.finishedAt) - Date.parse(one.startedAt)) : one.ageMillis)]),
  ifEmpty);

const parties = list => list.map(party => h('div', {class: 'row'},
  xidLink(party.xid), badge(party.state), party.name,
  muted(party.waitedMillis == null ? party.mode : `${party.mode}, for ${duration(party.waitedMillis)}`)));

export const lockTable = (list, ifEmpty) => table(
  ['Resource', 'Table', 'Key', 'Held by', 'Waiting'],
  list.map(lock => [lock.resource, lock.table, code(lock.key), parties(lock.holders), parties(lock.waiters)]),
  ifEmpty);

export const auditTable = list => table(
  ['Time', 'Operator', 'From', 'Action', 'On', 'Transaction', 'Note'],
  list.map(one => [time(one.at), one.operator, one.origin, one.action, one.subject, one.xid && xidLink(one.xid), one.note]),
  'No action is recorded.');

function filters(page, ...controls) {
  const onsubmit = event => {
    event.preventDefault();
    const entered = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    const xid = entered.find(([name, value]) => name === 'businessKey' && /^01[0-9a-f]{62}$/i.test(value));
    const shown = location.hash;
    location.hash = xid ? `#/transactions/${xid[1]}` : `#/${page}?${new URLSearchParams(entered)}`;
    if (location.hash === shown) dispatchEvent(new Event('acted'));
  };
  return h('form', {class: 'row filters', onsubmit}, controls, h('button', {class: 'primary'}, 'Search'));
}

const choice = (label, name, options, chosen) => h('label', {}, label,
  h('select', {name, onchange: event => event.target.form.requestSubmit()},
    options.map(([value, text]) => h('option', {value, selected: value === chosen}, text))));

const nextPage = (page, query, cursor) =>
  cursor && h('a', {href: `#/${page}?${new URLSearchParams({...query, cursor})}`}, 'Older →');

export const overview = () => ({
  async draw() {
    const [now, parked, slow, recent] = await Promise.all([
      ask('overview'),
      read('transactions', {state: 'parked', limit: 10}),
      read('transactions', {state: 'active,delegated,committing,rolling-back', olderThan: '10s', limit: 10}),
      read('transactions', {state: 'finished', limit: 8})]);
    const tile = (name, value, href, alarm, remark) =>
      h('a', {class: `card tile${alarm ? ' alarm' : ''}`, href}, name, h('strong', {}, number(value)), remark);
    return [
      h('div', {class: 'tiles'},
        tile('Live transactions', now.liveTransactions, '#/transactions?state=live'),
        tile('Locks', now.locks, '#/locks'),
        tile('Lock waits', now.lockWaits, '#/locks?waiting=true'),
        tile('Waiting for a database', now.delegatedTransactions, '#/transactions?state=delegated', now.oldestDelegatedMillis > 10000,
          now.oldestDelegatedMillis >= 1000 && muted(`oldest: ${duration(now.oldestDelegatedMillis)}`)),
        tile('Branches in phase two', now.pendingBranches, '#/resources'),
        tile('Parked branches', now.parkedBranches, '#/transactions?state=parked', now.parkedBranches > 0)),
      h('div', {class: 'charts'},
        chart('Transactions a second', now.history, [['Committed', 'committed', 'green'], ['Rolled back', 'rolledBack', 'amber']]),
        chart('Time to decision, ms', now.history, [['Median', 'medianMillis', 'blue'], ['99th percentile', 'p99Millis', 'violet']]),
        chart('Phase-two backlog, branches', now.history, [['Pending', 'pendingBranches', 'blue'], ['Parked', 'parkedBranches', 'red']])),
      card('Needs attention', transactionTable(
        [...parked.transactions, ...slow.transactions], 'Nothing is parked, and no live transaction is older than 10 seconds.')),
      card('Finished, latest deadline first', transactionTable(recent.transactions, 'No transaction has finished.'))];
  },
});

export const transactions = query => ({
  fixed: filters('transactions',
    choice('State', 'state', STATES.map(state => [state, state.replace('-', ' ')]), query.state),
    field('Business key or xid', {name: 'businessKey', value: query.businessKey}),
    field('Name', {name: 'name', value: query.name}),
    field('Resource', {name: 'resource', value: query.resource}),
    field('Older than', {name: 'olderThan', value: query.olderThan, placeholder: '5m', size: 8})),
  // A search through finished transactions may be long, so it is not repeated.
  once: Boolean(query.name || query.resource || query.olderThan || query.state === 'rolled-back') && !STATES.slice(1, STATES.indexOf('finished')).includes(query.state),
  async draw() {
    const page = await read('transactions', query);
    return [
      card(null, transactionTable(page.transactions, page.next ? 'None so far. Search further back.' : 'No transaction matches.')),
      nextPage('transactions', query, page.next)];
  },
});

export const locks = query => ({
  fixed: filters('locks',
    choice('Show', 'waiting', [['', 'all locks'], ['true', 'those waited for']], query.waiting),
    field('Resource', {name: 'resource', value: query.resource}),
    field('Table', {name: 'table', value: query.table}),
    field('Key', {name: 'key', value: query.key})),
  async draw() {
    const page = await read('locks', query);
    return [card(null, lockTable(page.locks, 'No lock matches.')), page.more && muted('There are more. Narrow the search.')];
  },
});

const servers = list => list == null ? muted('only the leader knows')
  : list.length ? list.map(server => h('div', {}, server)) : h('span', {class: 'red'}, 'nobody');

export const resources = () => ({
  draw: async () => card(null, table(
    ['Resource', 'Kind', 'Pending', 'Oldest', 'Parked', 'Delegated', 'Served by', 'Last failure', ''],
    (await read('resources')).resources.map(one => [
      h('a', {href: `#/transactions?${new URLSearchParams({state: 'live', resource: one.name})}`, title: one.identity}, one.name),
      one.kind,
      number(one.pendingBranches),
      one.oldestPendingMillis > 0 && duration(one.oldestPendingMillis),
      h('span', {class: one.parkedBranches > 0 && 'red'}, number(one.parkedBranches)),
      number(one.delegatedTransactions) + (one.oldestDelegatedMillis >= 1000 ? `, for ${duration(one.oldestDelegatedMillis)}` : ''),
      servers(one.servers),
      one.trouble,
      one.servers?.length === 0 && one.pendingBranches + one.parkedBranches + one.delegatedTransactions === 0 && actionButton({
        title: 'Retire',
        warning: `The name “${one.name}” will be free for another database or producer.`,
        path: 'resources/retire',
        order: {resource: one.name},
      })]),
    'No application has announced a resource.')),
});

export const cluster = () => ({
  draw: async view => [
    card(null, facts([
      ['Cluster', view.clusterId ? code(view.clusterId) : 'not founded yet'],
      ['This node', view.node],
      ['Term', number(view.term)],
      ['Applied entries', number(view.appliedIndex)]])),
    card('Members', table(
      ['Member', 'Role', 'Committed entries', 'Last answer to the leader', 'Console', ''],
      view.members.map(member => [
        member.address,
        badge(member.leader ? 'leader' : 'follower'),
        member.commitIndex == null ? muted('unknown') : number(member.commitIndex),
        member.silentMillis == null ? muted(member.leader ? '' : 'ask the leader') : `${duration(member.silentMillis)} ago`,
        h('a', {href: member.adminUrl}, member.adminUrl),
        view.leading && !member.leader && actionButton({
          title: 'Make leader',
          warning: `Clients will move to ${member.address}. Open transactions go on.`,
          path: 'cluster/transfer',
          order: {address: member.address},
        })]),
      'This node knows of no member.'))],
});

export const audit = query => ({
  async draw() {
    const page = await read('audit', query);
    return [card(null, auditTable(page.actions)), nextPage('audit', query, page.next)];
  },
});
