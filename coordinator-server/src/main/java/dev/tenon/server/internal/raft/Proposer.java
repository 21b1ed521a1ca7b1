package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Log;
import dev.tenon.server.internal.core.CapacityGate;
import dev.tenon.server.internal.core.CoordinatorCore;
import dev.tenon.server.internal.core.CoordinatorState;
import dev.tenon.server.internal.core.CoreEvent;
import dev.tenon.server.internal.core.EntryVersion;
import dev.tenon.server.internal.core.Headroom;
import dev.tenon.server.internal.core.Leadership;
import dev.tenon.server.internal.core.ServerLimits;
import dev.tenon.server.internal.core.Submission;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.server.DivisionInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one write path, for one term: every waiting command goes into one log entry, one entry is in flight, and the
 * responses follow once it is applied. Reads take the same path, because a deposed leader cannot append.
 */
final class Proposer {
    private static final Logger LOG = LoggerFactory.getLogger(Proposer.class);

    /** An idle leader logs its time this often, so that its successor's clock starts no further back. */
    private static final long TICK_MILLIS = 1000;

    private static final long ROLE_CHECK_MILLIS = 50;

    /** Refusals wait for an entry. With no other work, they cause one no more often than this. */
    private static final long REFUSAL_MILLIS = 50;

    /** How long notices that nothing waits for stay queued, to share the entry of the next request. */
    private static final long NOTICE_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private final RaftMember member;
    private final WritePathObserver observer;
    private final SecureRandom random = new SecureRandom();
    private final long raftTerm;
    private final CoordinatorCore core;
    private List<Log.MemberLimit> loggedLimits = List.of();
    private @Nullable Headroom headroom;
    private long measuredAt;
    private long bytesSinceMeasured;
    private long nextEntryAt;
    private long nextTickAt;

    Proposer(RaftMember member, WritePathObserver observer) {
        this.observer = observer;
        this.member = member;
        raftTerm = member.division.getInfo().getCurrentTerm();
        core = member.replica.withCore(current -> current);
    }

    /** Leads until leadership is lost or the thread is interrupted. */
    void lead(Consumer<LeaderTerm> open) throws InterruptedException {
        Log.Rules logged = read(CoordinatorState::rules);
        try (MemberLimits members = new MemberLimits(member, logged.getMemberLimitsList())) {
            Log.Command lead = leadCommand(members.awaitFirstAnswers());
            long start = read(state -> state.clusterId() == 0 ? System.currentTimeMillis() : state.now());
            if (append(start, List.of(lead)) == null) {
                return;
            }
            LeaderTerm term = read(state -> new LeaderTerm(state.clusterId(), state.now()));
            term.reached(read(CoordinatorState::lastSequence));
            Leadership leadership = new Leadership(core, random.nextLong());
            try {
                observer.leading(leadership);
                open.accept(term);
                serve(term, leadership, members);
            } finally {
                term.end();
                observer.leading(null);
                member.replica.ifCurrent(core, leadership::close);
            }
        }
    }

    private void serve(LeaderTerm term, Leadership leadership, MemberLimits members) throws InterruptedException {
        GroupCommitDelay groupCommit = new GroupCommitDelay(term::awaitSize);
        CapacityGate gate = new CapacityGate(core, leadership, observer::refusedAtLimit);
        while (isLeading()) {
            long wait = Math.min(ROLE_CHECK_MILLIS, Math.min(nextEntryAt, nextTickAt) - term.now());
            List<Submission> notices = term.awaitArrival(wait);
            if (!notices.isEmpty() && read(state -> leadership.canWait(notices))) {
                boolean unused = term.awaitSize(1, NOTICE_DELAY_NANOS);
            }
            LeaderTerm.Arrivals arrivals = term.take();
            Headroom room = measure(term, members, arrivals.submissions());
            List<Submission> submissions = new ArrayList<>();
            if (!member.replica.ifCurrent(core, () -> submissions.addAll(gate.screen(arrivals.submissions(), room)))) {
                return;
            }
            long started = System.nanoTime();
            boolean due = !submissions.isEmpty() || nextEntryAt <= term.now();
            List<Log.Command> commands =
                    submissions.stream().map(Submission::command).toList();
            CoreStateMachine.Applied applied = due ? append(term.now(), commands) : null;
            Runnable answer = () -> {
                long now = term.now();
                if (applied != null) {
                    term.reached(core.state().lastSequence());
                    observer.applied(submissions, applied.events(), System.nanoTime() - started);
                    leadership.applied(submissions, applied.events(), now).forEach(term::submit);
                    gate.sendRefusals();
                    applied.events().forEach(Proposer::logContradiction);
                }
                arrivals.departed().forEach(caller -> leadership.callerGone(caller, now));
                leadership.tick(now);
                long idleMillis = gate.hasRefusals() ? REFUSAL_MILLIS : TICK_MILLIS;
                nextEntryAt = Math.min(core.nextTimer(), core.state().now() + idleMillis);
                nextTickAt = leadership.nextTimer();
            };
            boolean current = (applied != null || !due) && member.replica.ifCurrent(core, answer);
            int waiting = term.queued();
            term.flushAnswers();
            if (!current) {
                return;
            }
            if (applied != null) {
                // No thread waits for the answer to a report or a notice, to send something else.
                int callers = (int) submissions.stream()
                        .filter(one -> !one.command().getRequest().hasReport() && !one.isNotice())
                        .count();
                groupCommit.awaitReturningCallers(callers, waiting, applied.committedAtNanos() - started);
            }
        }
    }

    private static void logContradiction(CoreEvent event) {
        if (event instanceof CoreEvent.Contradicted contradicted) {
            LOG.error(
                    "Global transaction {} is {}, but its deciding local transaction ended the other way. An operator"
                            + " overruled it, or the database lost a commit. Repair its data by hand. See 'tenon tx show {}'.",
                    contradicted.xid(),
                    contradicted.verdict().getDecision(),
                    contradicted.xid());
        }
    }

    /** Returns null if this term is over. The entry may still be committed by the next leader. */
    private CoreStateMachine.@Nullable Applied append(long now, List<Log.Command> commands)
            throws InterruptedException {
        Log.Entry entry = Log.Entry.newBuilder()
                .setVersion(EntryVersion.of(commands))
                .setNow(now)
                .setWallClock(System.currentTimeMillis())
                .addAllCommands(commands)
                .build();
        try {
            CompletableFuture<RaftClientReply> pending = member.append(entry);
            while (!completes(pending)) {
                if (!isLeading()) {
                    return null;
                }
            }
            RaftClientReply reply = pending.get();
            if (reply.isSuccess() && reply.getMessage() instanceof CoreStateMachine.Applied applied) {
                // In a later term, another leader's entries came between, and their events were never passed on.
                return applied.term() == raftTerm ? applied : null;
            }
            LOG.debug("An entry was refused.", reply.getException());
        } catch (IOException | ExecutionException e) {
            LOG.debug("An entry failed.", e);
        }
        return null;
    }

    private static boolean completes(CompletableFuture<?> pending) throws InterruptedException, ExecutionException {
        try {
            pending.get(ROLE_CHECK_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException stillPending) {
            return false;
        }
    }

    private <T> T read(Function<CoordinatorState, T> reader) {
        return member.replica.withCore(current -> reader.apply(current.state()));
    }

    private boolean isLeading() {
        DivisionInfo info = member.division.getInfo();
        return info.isAlive() && info.isLeader() && info.getCurrentTerm() == raftTerm;
    }

    private Log.Command leadCommand(List<Log.MemberLimit> memberLimits) {
        loggedLimits = memberLimits;
        return Log.Command.newBuilder()
                .setLead(Log.Lead.newBuilder()
                        .setClusterId(random.nextLong() | 1)
                        .setRules(member.settings.limits().rules().toBuilder().addAllMemberLimits(memberLimits)))
                .build();
    }

    /** Looks at the disk and the members often, but not for every small entry. */
    private Headroom measure(LeaderTerm term, MemberLimits members, List<Submission> arrivals) {
        arrivals.forEach(arrival -> bytesSinceMeasured += arrival.heapBytes());
        if (headroom != null && term.now() - measuredAt < ROLE_CHECK_MILLIS && bytesSinceMeasured < 1 << 20) {
            return headroom;
        }
        measuredAt = term.now();
        bytesSinceMeasured = 0;
        List<Log.MemberLimit> limits = members.current();
        if (!limits.equals(loggedLimits)) {
            Future<?> unused = LocalCaller.submit(term, leadCommand(limits));
        }
        Log.MemberLimit smallest = MemberLimits.smallest(limits);
        Headroom measured = new Headroom(
                smallest.getMaxStateMb(),
                member.settings.isSingle() ? "the coordinator" : "the member " + smallest.getAddress(),
                member.settings.limits().get(ServerLimits.Limit.MIN_FREE_DISK_MB),
                member.directory.freeBytes());
        if (measured.isDiskLow() != (headroom != null && headroom.isDiskLow())) {
            String news = measured.isDiskLow() ? "is nearly full. Refusing new work." : "has room again.";
            LOG.warn("The disk of {} {}", member.directory.root(), news);
        }
        headroom = measured;
        return measured;
    }
}
