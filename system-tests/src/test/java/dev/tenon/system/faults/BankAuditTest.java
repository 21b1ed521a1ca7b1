package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.system.faults.ClusterHistory.Answer;
import dev.tenon.system.faults.ClusterHistory.Leader;
import dev.tenon.system.faults.ClusterHistory.Reading;
import dev.tenon.system.faults.Evidence.Delivery;
import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.AccountEntry;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.system.faults.bank.TransferFeed;
import dev.tenon.system.faults.bank.TransferMessage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Starts from the evidence of a flawless run, and spoils one thing at a time. */
class BankAuditTest {
    private static final long SEED = 7;

    private final Evidence evidence = new Evidence(
            SEED,
            new ArrayList<>(),
            new ClusterHistory(new HashMap<>(), new ArrayList<>()),
            new HashMap<>(),
            new ArrayList<>(),
            new HashMap<>(),
            new HashMap<>(),
            Stream.of(TransferFeed.values()).collect(Collectors.toMap(feed -> feed, feed -> new ArrayList<>())),
            new HashMap<>(Map.of("locks", 0L)));

    /** All pay from one account, and send on every feed in order. */
    private final List<Transfer> transfers = LongStream.iterate(1, id -> id + 1)
            .mapToObj(id -> Transfer.of(SEED, id))
            .filter(one -> one.from().equals(new Account(0, 0))
                    && one.feeds().size() == TransferFeed.values().length
                    && one.ordered())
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
            journal(transfer, Event.BEGUN, Event.NAMED, Event.COMMIT_ASKED, Event.COMMITTED, Event.READ);
            answer(transfer, Answer.UNDECIDED, Answer.COMMITTED);
            takeEffect(transfer);
        }
    }

    @Test
    void aRepeatedRocketMqMessageIsNoViolationEvenOutOfTurn() {
        on(TransferFeed.ROCKETMQ).add(on(TransferFeed.ROCKETMQ).get(0));
        assertBroken();
    }

    @Test
    void anUnknownOutcomeMayGoEitherWay() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.OUTCOME_UNKNOWN);
        assertBroken();
        takeEffect(other);
        answer(other, Answer.COMMITTED);
        assertBroken();
    }

    @Test
    void reportsALostUpdate() {
        evidence.balances().merge(first.to(), -first.amount(), Long::sum);
        assertBroken(Invariant.MONEY_CONSERVED, Invariant.BALANCES_MATCH_ENTRIES);
    }

    @Test
    void reportsATurnoverThatNoTransferAccountsFor() {
        evidence.turnovers().put(new Account(1, 0), -1L);
        assertBroken(Invariant.ALL_OR_NOTHING);
    }

    @Test
    void reportsASecondCredit() {
        post(first.credit());
        assertBroken(Invariant.MONEY_CONSERVED, Invariant.ALL_OR_NOTHING);
    }

    @Test
    void reportsADebitAlone() {
        evidence.entries().remove(first.credit());
        evidence.balances().merge(first.to(), -first.amount(), Long::sum);
        assertBroken(Invariant.MONEY_CONSERVED, Invariant.ALL_OR_NOTHING);
    }

    @Test
    void reportsALostCommit() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.COMMITTED);
        assertBroken(Invariant.ACKNOWLEDGED_COMMIT_PRESENT);
    }

    @Test
    void reportsACommitThatNobodyAskedFor() {
        journal(other, Event.BEGUN);
        takeEffect(other);
        answer(other, Answer.COMMITTED);
        assertBroken(Invariant.ROLLBACK_ABSENT, Invariant.DECISION_AS_TOLD);
    }

    @Test
    void reportsACommitReportedAsARollback() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED, Event.ROLLED_BACK);
        takeEffect(other);
        answer(other, Answer.COMMITTED);
        assertBroken(Invariant.ROLLBACK_ABSENT, Invariant.DECISION_AS_TOLD);
    }

    @Test
    void reportsADecisionThatChanged() {
        answer(first, Answer.COMMITTED, Answer.ROLLED_BACK);
        assertBroken(Invariant.COORDINATOR_AGREES, Invariant.DECISION_NEVER_CHANGES, Invariant.DECISION_AS_TOLD);
    }

    @Test
    void reportsADecisionThatWasGoneForAWhile() {
        answer(first, Answer.COMMITTED, Answer.UNDECIDED, Answer.COMMITTED);
        assertBroken(Invariant.DECISION_NEVER_CHANGES);
    }

    @Test
    void reportsATransferThatIsUndecidedAfterItsCommitReturned() {
        evidence.cluster().readings().get(first.id()).add(1, new Reading(Instant.EPOCH, "a", Answer.UNDECIDED, true));
        assertBroken(Invariant.DECISION_AS_TOLD);
    }

    @Test
    void acceptsADelegatedTransferAfterItsCommitReturnedButNotAtTheEnd() {
        List<Reading> readings = evidence.cluster().readings().get(first.id());
        readings.add(1, new Reading(Instant.EPOCH, "a", Answer.DELEGATED, true));
        assertThat(BankAudit.of(evidence)).isEmpty();

        readings.remove(2);
        assertBroken(Invariant.DECISION_KEPT);
    }

    @Test
    void reportsADecidingCommitOfWhichNoRowRemains() {
        journal(other, Event.BEGUN, Event.NAMED, Event.COMMIT_ASKED, Event.DECIDER_COMMITTED);
        answer(other, Answer.ROLLED_BACK);
        assertBroken(Invariant.ACKNOWLEDGED_COMMIT_PRESENT);
    }

    @Test
    void reportsACommitOfWhichNoRowRemains() {
        journal(other, Event.BEGUN, Event.NAMED, Event.COMMIT_ASKED, Event.OUTCOME_UNKNOWN);
        answer(other, Answer.COMMITTED);
        assertBroken(Invariant.COORDINATOR_AGREES);
    }

    @ParameterizedTest
    @EnumSource(names = {"UNDECIDED", "EXPIRED", "FOREIGN"})
    void reportsAnAnswerThatIsNoDecision(Answer answer) {
        answer(first, answer);
        assertBroken(Invariant.DECISION_KEPT);
    }

    @Test
    void reportsAnXidWithNoAnswer() {
        journal(other, Event.BEGUN, Event.NAMED, Event.ROLLED_BACK);
        assertBroken(Invariant.DECISION_KEPT);
    }

    @Test
    void reportsRowsOfATransferThatTheCoordinatorDoesNotKnow() {
        journal(other, Event.BEGUN, Event.COMMIT_ASKED);
        takeEffect(other);
        assertBroken(Invariant.DECISION_KEPT);
    }

    @Test
    void aDecisionMayExpireOnlyAfterItsRetention() {
        answer(first, Answer.COMMITTED, Answer.AGED_OUT);
        assertBroken();
        answer(first, Answer.COMMITTED, Answer.EXPIRED, Answer.AGED_OUT);
        assertBroken(Invariant.DECISION_KEPT);
    }

    @ParameterizedTest
    @CsvSource({"a, one, 3", "a, one, 2", "b, one, 2", "a, two, 4"})
    void reportsASecondLeaderInATermAnOldOneOrAnotherCluster(String coordinator, String clusterId, long term) {
        serve("a", "one", 2);
        serve("b", "one", 3);
        assertBroken();
        serve(coordinator, clusterId, term);
        assertBroken(Invariant.ONE_LEADER);
    }

    @Test
    void reportsALockingReadOfAWriteThatRolledBack() {
        journal(other, Event.BEGUN, Event.READ, Event.ROLLED_BACK);
        assertBroken(Invariant.NO_DIRTY_READ);
    }

    @Test
    void reportsACommitAfterAPlainReadOfAWriteThatRolledBack() {
        journal(other, Event.BEGUN, Event.ROLLED_BACK);
        saw(first, transfers.get(1));
        saw(other, other);
        assertBroken();
        saw(first, other);
        assertBroken(Invariant.NO_UNDONE_READ);
    }

    @Test
    void reportsAnOverwrittenDeposit() {
        evidence.deposits().put(first.from(), 2 * Depositor.AMOUNT);
        evidence.balances().merge(first.from(), 2 * Depositor.AMOUNT, Long::sum);
        assertBroken();
        evidence.balances().merge(first.from(), -Depositor.AMOUNT, Long::sum);
        assertBroken(Invariant.OUTSIDE_WRITE_KEPT, Invariant.MONEY_CONSERVED, Invariant.BALANCES_MATCH_ENTRIES);
    }

    @ParameterizedTest
    @EnumSource
    void reportsALostMessage(TransferFeed feed) {
        on(feed).remove(0);
        assertBroken(Invariant.COMMITTED_MESSAGE_DELIVERED);
    }

    @ParameterizedTest
    @EnumSource
    void reportsAMessageOfNoCommittedTransfer(TransferFeed feed) {
        deliver(other, feed);
        assertBroken(Invariant.NO_OTHER_MESSAGE);
    }

    @ParameterizedTest
    @EnumSource
    void reportsACopyUnderANewId(TransferFeed feed) {
        on(feed).add(new Delivery(on(feed).get(0).notice(), "new"));
        assertBroken(feed == TransferFeed.KAFKA ? Invariant.NO_KAFKA_DUPLICATE : Invariant.STABLE_MESSAGE_ID);
    }

    @ParameterizedTest
    @EnumSource
    void reportsMessagesOutOfOrder(TransferFeed feed) {
        Collections.reverse(on(feed));
        assertBroken(Invariant.MESSAGES_IN_ORDER);
    }

    @Test
    void reportsALockLeftBehind() {
        evidence.leftovers().put("locks", 1L);
        assertBroken(Invariant.NOTHING_LEFT_BEHIND);
    }

    private void assertBroken(Invariant... rules) {
        assertThat(BankAudit.of(evidence)).extracting(Violation::rule).containsExactlyInAnyOrder(rules);
    }

    private void journal(Transfer transfer, Event... events) {
        for (Event event : events) {
            evidence.journal().add(new Journal.Line(Instant.EPOCH, transfer.id(), event, ""));
        }
    }

    private void saw(Transfer reader, Transfer writer) {
        evidence.journal().add(new Journal.Line(Instant.EPOCH, reader.id(), Event.SAW, Long.toString(writer.id())));
    }

    /** Replaces what the coordinators have said of the transfer. */
    private void answer(Transfer transfer, Answer... answers) {
        evidence.cluster()
                .readings()
                .put(
                        transfer.id(),
                        Stream.of(answers)
                                .map(answer -> new Reading(Instant.EPOCH, "a", answer, false))
                                .collect(Collectors.toCollection(ArrayList::new)));
    }

    private void serve(String coordinator, String clusterId, long term) {
        evidence.cluster().leaders().add(new Leader(Instant.EPOCH, coordinator, clusterId, term));
    }

    private void takeEffect(Transfer transfer) {
        transfer.entries().forEach(this::post);
        transfer.feeds().forEach(feed -> deliver(transfer, feed));
    }

    private void post(AccountEntry entry) {
        evidence.entries().add(entry);
        evidence.balances().merge(entry.account(), entry.amount(), Long::sum);
    }

    private void deliver(Transfer transfer, TransferFeed feed) {
        on(feed).add(new Delivery(
                new TransferMessage(transfer.id(), transfers.indexOf(transfer)), "id" + transfer.id()));
    }

    private List<Delivery> on(TransferFeed feed) {
        return evidence.deliveries().get(feed);
    }
}
