package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Wire.Decision;
import dev.tenon.system.faults.Evidence.Delivery;
import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.Entry;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.Notice;
import dev.tenon.system.faults.bank.Transfer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Starts from the evidence of a flawless run, and spoils one thing at a time. */
class AuditTest {
    private static final long SEED = 7;

    private final Evidence evidence = new Evidence(
            SEED,
            new ArrayList<>(),
            new HashMap<>(),
            new HashMap<>(),
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(),
            new HashMap<>(Map.of("locks", 0L)));

    /** All pay from one account, and send to both brokers in order. */
    private final List<Transfer> transfers = LongStream.iterate(1, id -> id + 1)
            .mapToObj(id -> Transfer.of(SEED, id))
            .filter(one -> one.from().equals(new Account(0, 0)) && one.toKafka() && one.toRocketMq() && one.ordered())
            .limit(3)
            .toList();

    private final Transfer first = transfers.get(0);
    private final Transfer other = transfers.get(2);

    @BeforeEach
    void commitTwo() {
        for (int database = 0; database < Account.DATABASES; database++) {
            Account.allIn(database).forEach(account -> evidence.balances().put(account, Account.OPENING_BALANCE));
        }
        for (Transfer transfer : transfers.subList(0, 2)) {
            journal(transfer, Event.BEGUN, Event.COMMIT_ASKED, Event.COMMITTED);
            evidence.decisions().put(transfer.id(), Decision.COMMITTED);
            takeEffect(transfer);
        }
    }

    @Test
    void aRepeatedRocketMqMessageIsNoViolationEvenOutOfTurn() {
        evidence.rocketMq().add(evidence.rocketMq().get(0));
        assertBroken();
    }

    @Test
    void anUnknownOutcomeMayGoEitherWay() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.OUTCOME_UNKNOWN);
        assertBroken();
        takeEffect(other);
        assertBroken();
    }

    @Test
    void aLostUpdate() {
        evidence.balances().merge(first.to(), -first.amount(), Long::sum);
        assertBroken(Rule.MONEY_CONSERVED, Rule.BALANCES_MATCH_ENTRIES);
    }

    @Test
    void aSecondCredit() {
        post(first.credit());
        assertBroken(Rule.MONEY_CONSERVED, Rule.ALL_OR_NOTHING);
    }

    @Test
    void aDebitAlone() {
        evidence.entries().remove(first.credit());
        evidence.balances().merge(first.to(), -first.amount(), Long::sum);
        assertBroken(Rule.MONEY_CONSERVED, Rule.ALL_OR_NOTHING);
    }

    @Test
    void aLostCommit() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.COMMITTED);
        assertBroken(Rule.ACKNOWLEDGED_COMMIT_PRESENT);
    }

    @Test
    void aCommitThatNobodyAskedFor() {
        journal(other, Event.BEGUN);
        takeEffect(other);
        assertBroken(Rule.ROLLBACK_ABSENT);
    }

    @Test
    void aCommitReportedAsARollback() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.ROLLED_BACK);
        takeEffect(other);
        assertBroken(Rule.ROLLBACK_ABSENT);
    }

    @Test
    void aDecisionThatChanged() {
        evidence.decisions().put(first.id(), Decision.ROLLED_BACK);
        assertBroken(Rule.COORDINATOR_AGREES);
    }

    @Test
    void aLostMessageOnEitherBroker() {
        evidence.rocketMq().remove(0);
        evidence.kafka().remove(0);
        assertBroken(Rule.COMMITTED_MESSAGE_DELIVERED, Rule.COMMITTED_MESSAGE_DELIVERED);
    }

    @Test
    void messagesOfNoCommittedTransfer() {
        deliver(other);
        assertBroken(Rule.NO_OTHER_MESSAGE, Rule.NO_OTHER_MESSAGE);
    }

    @Test
    void copiesUnderNewIds() {
        evidence.kafka().add(new Delivery(evidence.kafka().get(0).notice(), "new"));
        evidence.rocketMq().add(new Delivery(evidence.rocketMq().get(0).notice(), "new"));
        assertBroken(Rule.NO_KAFKA_DUPLICATE, Rule.STABLE_ROCKETMQ_ID);
    }

    @Test
    void messagesOutOfOrderOnEitherBroker() {
        Collections.reverse(evidence.kafka());
        Collections.reverse(evidence.rocketMq());
        assertBroken(Rule.MESSAGES_IN_ORDER, Rule.MESSAGES_IN_ORDER);
    }

    @Test
    void aLockLeftBehind() {
        evidence.leftovers().put("locks", 1L);
        assertBroken(Rule.NOTHING_LEFT_BEHIND);
    }

    private void assertBroken(Rule... rules) {
        assertThat(Audit.of(evidence)).extracting(Violation::rule).containsExactlyInAnyOrder(rules);
    }

    private void journal(Transfer transfer, Event... events) {
        for (Event event : events) {
            evidence.journal().add(new Journal.Line(Instant.EPOCH, transfer.id(), event, ""));
        }
    }

    private void takeEffect(Transfer transfer) {
        transfer.entries().forEach(this::post);
        deliver(transfer);
    }

    private void post(Entry entry) {
        evidence.entries().add(entry);
        evidence.balances().merge(entry.account(), entry.amount(), Long::sum);
    }

    private void deliver(Transfer transfer) {
        Delivery delivery = new Delivery(new Notice(transfer.id(), transfers.indexOf(transfer)), "id" + transfer.id());
        evidence.rocketMq().add(delivery);
        evidence.kafka().add(delivery);
    }
}
