package dev.tenon.server.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;

/** Time, a faulty network and a cluster whose leader may change at any moment, all driven by one seed. */
final class SimulatedCluster {
    private record Timer(long at, long number, Runnable action) {}

    final Random random;
    final ReplicaPair replicas = new ReplicaPair();

    /** The order of the delegations and of the other decisions, as the log has it. */
    final Map<RawXid, Integer> decisionOrder = new HashMap<>();

    final Set<RawXid> delegated = new HashSet<>();

    boolean faulty = true;
    int failovers;

    private final Queue<Timer> timers =
            new PriorityQueue<>(Comparator.comparingLong(Timer::at).thenComparingLong(Timer::number));
    private final List<Link> links = new ArrayList<>();
    private List<Submission> queue = new ArrayList<>();
    private Leadership leadership;
    private long realTime;
    private long clockOffset = 1_000_000_000;
    private long lastTimer;

    SimulatedCluster(long seed) {
        random = new Random(seed);
        replicas.lead(now(), ServerLimits.DEFAULTS);
        leadership = new Leadership(replicas.leader, random.nextLong());
        after(1, this::step);
    }

    /** The leader's idea of coordinator time. */
    long now() {
        return realTime + clockOffset;
    }

    /** True one time in {@code n}, while faults are on. */
    boolean fault(int n) {
        return faulty && random.nextInt(n) == 0;
    }

    void after(long millis, Runnable action) {
        timers.add(new Timer(realTime + millis, ++lastTimer, action));
    }

    /** Mostly at once, and now and then much later, which reorders whatever is in flight. */
    void soon(Runnable action) {
        after(fault(30) ? random.nextInt(400) : random.nextInt(4), action);
    }

    void runFor(long millis) {
        long end = realTime + millis;
        while (realTime < end) {
            Timer timer = timers.remove();
            realTime = timer.at();
            timer.action().run();
        }
    }

    Link connect(Consumer<Wire.Response> responses, Consumer<Wire.Lease> leases, Runnable lost) {
        Link link = new Link(responses, leases, lost);
        links.add(link);
        return link;
    }

    private void step() {
        List<Submission> submissions = queue;
        queue = new ArrayList<>();
        boolean leaderDies = fault(400);
        boolean due = !submissions.isEmpty() || replicas.leader.nextTimer() <= now();
        if (due && !(leaderDies && random.nextBoolean())) {
            List<CoreEvent> events = replicas.apply(
                    now(), submissions.stream().map(Submission::command).toList());
            for (CoreEvent event : events) {
                if (event instanceof CoreEvent.Changed changed) {
                    decisionOrder.putIfAbsent(changed.xid(), decisionOrder.size());
                } else if (event instanceof CoreEvent.Delegated delegation) {
                    decisionOrder.put(delegation.xid(), decisionOrder.size());
                    assertThat(delegated.add(delegation.xid()))
                            .as("one delegation")
                            .isTrue();
                }
                assertThat(event).as("the decision is the marker's fate").isNotInstanceOf(CoreEvent.Contradicted.class);
            }
            if (!leaderDies) {
                queue.addAll(leadership.applied(submissions, events, now()));
            }
        }
        if (leaderDies) {
            failOver();
        }
        if (fault(50)) {
            replicas.restartFollower();
        }
        leadership.tick(now());
        after(1 + random.nextInt(4), this::step);
    }

    private void failOver() {
        failovers++;
        leadership.close();
        List.copyOf(links).forEach(Link::dismiss);
        if (random.nextBoolean()) {
            replicas.restartLeader();
        }
        clockOffset += random.nextInt(4000) - 2000;
        replicas.lead(now(), ServerLimits.DEFAULTS);
        leadership = new Leadership(replicas.leader, random.nextLong());
    }

    /** A connection. What was sent on it may still arrive after it is lost, and may arrive twice. */
    final class Link implements Caller {
        private final Consumer<Wire.Response> responses;
        private final Consumer<Wire.Lease> leases;
        private final Runnable lost;
        private boolean open = true;

        private Link(Consumer<Wire.Response> responses, Consumer<Wire.Lease> leases, Runnable lost) {
            this.responses = responses;
            this.leases = leases;
            this.lost = lost;
        }

        void send(Wire.Request request) {
            if (fault(40)) {
                after(
                        random.nextInt(1000),
                        () -> queue.add(Submission.of(new CoreDriver.RecordingCaller(), withoutSlots(request))));
            }
            carry(() -> queue.add(Submission.of(this, request)));
        }

        void operate(Log.Command command) {
            carry(() -> queue.add(new Submission(new CoreDriver.RecordingCaller(), command)));
        }

        @Override
        public void respond(Submission submission, Wire.Response response) {
            if (open) {
                carry(() -> responses.accept(response));
            }
        }

        @Override
        public void lease(Wire.Lease lease) {
            carry(() -> leases.accept(lease));
        }

        @Override
        public boolean isPresent() {
            return open;
        }

        @Override
        public void dismiss() {
            if (open) {
                open = false;
                links.remove(this);
                soon(() -> leadership.callerGone(this, now()));
                soon(lost);
            }
        }

        private void carry(Runnable arrival) {
            soon(fault(300) ? this::dismiss : arrival);
        }

        /** A duplicate comes from a connection that is gone, and so cannot serve. */
        private static Wire.Request withoutSlots(Wire.Request request) {
            return request.hasServe() ? Wire.Request.getDefaultInstance() : request;
        }
    }
}
