package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.held;
import static dev.tenon.server.internal.core.Requests.leave;
import static dev.tenon.server.internal.core.Requests.looked;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.notice;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static dev.tenon.server.internal.core.Requests.spanning;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Claim.Manner;
import dev.tenon.proto.internal.Wire.Decision;
import dev.tenon.proto.internal.Wire.LockMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CapacityGateTest extends CoreDriver {
    private static final long PLENTY = 1L << 40;

    private final CapacityGate gate = new CapacityGate(replicas.leader, leadership, () -> {});
    private final List<Submission> logged = new ArrayList<>();
    private Headroom headroom = room(1, PLENTY);

    @Test
    void newTransactionsAreRefusedFirstAndThoseThatHaveBegunGoOn() {
        RawXid begun = begin();
        offer(take(begun, 10));
        RecordingCaller refused;
        do {
            refused = offer(take(begin(), 100));
        } while (refused.result().equals("ok"));

        assertThat(refused.message()).contains("max-state-mb (1)", "the smallest");
        assertThat(logged).isEmpty();
        assertThat(offer(take(begun, 100)).result()).isEqualTo("ok");
        assertThat(offer(take(begun, 1000)).result()).isEqualTo("LIMIT");
    }

    @Test
    void oneEntryCannotOvershoot() {
        List<RecordingCaller> calls = offerTogether(
                IntStream.range(0, 100).mapToObj(i -> take(begin(), 100)).toArray(Wire.Request.Builder[]::new));

        assertThat(calls).extracting(RecordingCaller::result).contains("ok", "LIMIT");
        assertThat(replicas.leader.state().heapBytes()).isBetween(700_000L, 1L << 20);
    }

    @Test
    void aRepeatIsNotRefusedInALaterEntryOrInTheSame() {
        Wire.Request.Builder large = take(begin(), 3000);
        assertThat(offerTogether(large, large))
                .extracting(RecordingCaller::result)
                .containsExactly("ok", "ok");
        Wire.Request.Builder checked =
                enlist(begin(), 0, claim(id(), "db", Manner.NO_WAIT, LockMode.CHECK, "read"), branch(id(), "db"));
        assertThat(offer(checked).result()).isEqualTo("ok");
        Wire.Request.Builder committed = commit(begin(), message(id(), "mq", "", "sent"));
        assertThat(offer(committed).decision()).isEqualTo(Decision.COMMITTED);

        overfill();

        assertThat(offer(large).result()).isEqualTo("ok");
        assertThat(offer(checked).result()).isEqualTo("ok");
        assertThat(offer(committed).decision()).isEqualTo(Decision.COMMITTED);
    }

    @Test
    void aRefusalWaitsForAnEntryThatShowsThatThisNodeStillLeads() {
        overfill();
        RecordingCaller call = new RecordingCaller();

        assertThat(gate.screen(List.of(Submission.of(call, take(begin(), 1).build())), headroom))
                .isEmpty();

        assertThat(call.result()).isEqualTo("waiting");
        gate.sendRefusals();
        assertThat(call.result()).isEqualTo("LIMIT");
    }

    @Test
    void aCommitWhoseMessageHasNoRoomRollsBackButOneThatFreesAsMuchCommits() {
        RawXid bare = begin();
        offer(enlist(bare, 0, null, branch(id(), "db")));
        RawXid locking = begin();
        offer(take(locking, 5));
        RawXid plain = begin();
        offer(enlist(plain, 0, null, branch(id(), "db")));
        overfill();

        Wire.Verdict verdict =
                offer(commit(bare, message(id(), "db", "", "lost"))).response.getVerdict();

        assertThat(verdict.getDecision()).isEqualTo(Decision.ROLLED_BACK);
        assertThat(verdict.getCause()).isEqualTo(Wire.Cause.BRANCH_REFUSED);
        assertThat(verdict.getReason()).contains("max-state-mb");
        assertThat(offer(commit(locking, message(id(), "db", "", "sent"))).decision())
                .isEqualTo(Decision.COMMITTED);
        assertThat(offer(commit(plain)).decision()).isEqualTo(Decision.COMMITTED);
    }

    @Test
    void aParticipantWhoseMessageIsRefusedFailsAndSoDoesTheCommit() {
        RawXid xid = begin();
        overfill();

        List<RecordingCaller> calls = offerTogether(leave(xid, 7, message(id(), "db", "", "lost")), commit(xid));

        assertThat(calls.get(0).result()).isEqualTo("LIMIT");
        assertThat(calls).extracting(RecordingCaller::decision).containsOnly(Decision.ROLLED_BACK);
    }

    @Test
    void aWaiterThatGetsItsLocksRegistersItsBranch() {
        RawXid holder = begin();
        write(holder, "row");
        RecordingCaller waiter = offer(
                enlist(begin(), 0, claim(id(), "db", Manner.QUEUE, LockMode.EXCLUSIVE, "row"), branch(id(), "db")));
        overfill();

        offer(commit(holder));

        assertThat(waiter.result()).isEqualTo("ok");
    }

    @Test
    void theRepeatOfAWaiterWaitsHoweverFullTheStateIs() {
        write(begin(), "row");
        Wire.Request.Builder waiter =
                enlist(begin(), 0, claim(id(), "db", Manner.QUEUE, LockMode.EXCLUSIVE, "row"), branch(id(), "db"));
        offer(waiter);
        send(take(begin(), 30_000));

        assertThat(offer(waiter).result()).isEqualTo("waiting");
    }

    @Test
    void aRollbackIsTakenWithAShorterReason() {
        RawXid xid = begin();
        offer(enlist(xid, 0, null, branch(id(), "db")));
        overfill();
        long before = replicas.leader.state().heapBytes();
        Wire.Request.Builder rollback = rollback(xid, 0);
        rollback.getRollbackBuilder().setReason("é€".repeat(500));

        assertThat(offer(rollback).decision()).isEqualTo(Decision.ROLLED_BACK);
        assertThat(replicas.leader.state().heapBytes()).isEqualTo(before);
    }

    @Test
    void repeatsThatWaitCannotFillTheLeader() {
        RawXid xid = begin();
        offer(enlist(xid, 7, null, branch(id(), "db")));
        Wire.Request.Builder waiting = commit(xid, message(id(), "db", "", "m".repeat(1 << 18)));
        List<RecordingCaller> calls = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            calls.add(offer(waiting));
        }

        assertThat(leadership.heapBytes()).isLessThan(5 << 20);
        assertThat(calls).extracting(RecordingCaller::result).containsOnly("waiting");
        assertThat(calls.get(19).present).isFalse();

        calls.forEach(RecordingCaller::dismiss);
        calls.forEach(call -> leadership.callerGone(call, now));
        RecordingCaller last = offer(waiting);
        offer(leave(xid, 7));
        assertThat(last.decision()).isEqualTo(Decision.COMMITTED);
        assertThat(leadership.heapBytes()).isZero();
    }

    @Test
    void aLowDiskTakesOnlyWhatEndsWork() {
        RawXid joined = begin();
        offer(enlist(joined, 7, null, branch(id(), "db")));
        headroom = room(1000, 100 << 20);

        assertThat(offer(take(begin(), 1)).message()).contains("min-free-disk-mb");
        assertThat(logged).isEmpty();
        assertThat(offer(commit(begin(), message(id(), "db", "", "m".repeat(10_000))))
                        .decision())
                .isEqualTo(Decision.ROLLED_BACK);
        assertThat(logged.get(0).command().getSerializedSize()).isLessThan(300);

        headroom = room(1000, 50 << 20);
        assertThat(offer(rollback(begin(), 0)).message()).contains("min-free-disk-mb");
        assertThat(logged).isEmpty();
        assertThat(offer(leave(begin(), 7, message(id(), "db", "", "lost"))).decision())
                .isEqualTo(Decision.ROLLED_BACK);
        assertThat(offer(leave(joined, 7)).result()).isEqualTo("ok");
        assertThat(offer(commit(joined)).decision()).isEqualTo(Decision.COMMITTED);
    }

    @Test
    void nothingKeepsADelegatedTransactionFromItsDecisionOrMakesIt() {
        RawXid noticed = begin();
        Wire.Request.Builder request = deciding(noticed, 3000);
        assertThat(offerTogether(request, request))
                .extracting(RecordingCaller::result)
                .containsOnly("delegated");
        RawXid lookedFor = begin();
        offer(spanning(lookedFor, 777));
        RecordingCaller database = offer(serve("db"));
        overfill();
        headroom = room(1, 0);

        assertThat(offer(request).result()).isEqualTo("delegated");
        assertThat(logged.get(0).command().getSerializedSize()).isLessThan(200);
        assertThat(offer(leave(noticed, 7, message(id(), "db", "", "late"))).result())
                .isEqualTo("ALREADY_DECIDED");
        RecordingCaller stranger = offer(commit(noticed, message(id(), "db", "", "late")));
        offer(notice(noticed, 777));
        assertThat(stranger.decision()).isEqualTo(Decision.COMMITTED);
        pass(1000);
        offer(Wire.Request.newBuilder().setReport(looked(database.leases.removeLast(), true)));
        assertThat(status(lookedFor).getDecision()).isEqualTo(Decision.COMMITTED);
    }

    @Test
    void aDecidersLocksCountAndTheRepeatOfOneThatWaitsOrWasRefusedIsHarmless() {
        assertThat(offer(deciding(begin(), 5000)).response.getVerdict().getReason())
                .contains("max-state-mb");
        write(begin(), "own");
        RawXid xid = begin();
        Wire.Request.Builder request = deciding(xid, 10);
        offer(request);
        overfill();

        RecordingCaller repeat = offer(request);
        pass(1000);
        assertThat(repeat.result()).isEqualTo("LOCK_TIMEOUT");
        assertThat(offer(request).result()).isEqualTo("NOT_READY");
        assertThat(status(xid).getDecision()).isEqualTo(Decision.UNDECIDED);
    }

    @Test
    void theGrowthThatIsForeseenForADeciderIsEnough() {
        RawXid xid = begin();
        Wire.Request.Builder request = deciding(xid, 0);
        request.getCommitBuilder().getDeciderBuilder().clearClaims().clearOwnRows();
        long foreseen = new EntryGrowth(replicas.leader.state()).bytesAddedBy(xid, request.build());

        offer(request);

        assertThat(replicas.leader.state().heapBytes()).isEqualTo(foreseen);
    }

    private Wire.Request.Builder deciding(RawXid xid, int keys) {
        Wire.Claim own = claim(id(), "db", Manner.HOLDING_ROWS, LockMode.EXCLUSIVE, "own");
        return held(xid, 777, own, List.of(take(xid, keys).getEnlist().getClaim()), branch(id(), "far"));
    }

    private static Headroom room(int stateMegabytes, long freeDisk) {
        return new Headroom(stateMegabytes, "the smallest", 128, freeDisk);
    }

    /** Takes the state past the limit, as the arrival of a smaller member would. */
    private void overfill() {
        send(take(begin(), 5000));
    }

    private Wire.Request.Builder take(RawXid xid, int keys) {
        String[] rows = IntStream.range(0, keys).mapToObj(i -> "row-" + id()).toArray(String[]::new);
        return enlist(xid, 0, claim(id(), "db", Manner.NO_WAIT, LockMode.EXCLUSIVE, rows), branch(id(), "db"));
    }

    private RecordingCaller offer(Wire.Request.Builder request) {
        return offerTogether(request).get(0);
    }

    private List<RecordingCaller> offerTogether(Wire.Request.Builder... requests) {
        List<Submission> arrivals = Arrays.stream(requests)
                .map(request -> Submission.of(new RecordingCaller(), request.build()))
                .toList();
        logged.clear();
        for (List<Submission> next = arrivals; !next.isEmpty(); ) {
            List<Submission> entry = gate.screen(next, headroom);
            logged.addAll(entry);
            next = leadership.applied(
                    entry,
                    replicas.apply(now, entry.stream().map(Submission::command).toList()),
                    now);
            gate.sendRefusals();
        }
        return arrivals.stream()
                .map(arrival -> (RecordingCaller) arrival.caller())
                .toList();
    }
}
