package dev.tenon.system.faults;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.CoordinatorProcess;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Fills one coordinator, whose heap is 512 MB, until it refuses. Then kills it, and finishes all that it held. */
final class CapacityCheck {
    private static final int CONNECTIONS = 1_000;
    private static final int LEAST_TRANSACTIONS = 30_000;
    private static final int PER_TURN = 50;
    private static final Duration TIMEOUT = Duration.ofMinutes(30);
    private static final String LIMIT = "limit max-state-mb";
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    private final CoordinatorProcess coordinator;
    private final List<WireClient> clients = new CopyOnWriteArrayList<>();
    private final List<RawXid> xids = new ArrayList<>();
    private final List<Violation> violations = new ArrayList<>();

    private CapacityCheck(CoordinatorProcess coordinator) {
        this.coordinator = coordinator;
    }

    static List<Violation> check() throws IOException {
        try (CoordinatorProcess coordinator = CoordinatorProcess.start()) {
            CapacityCheck capacity = new CapacityCheck(coordinator);
            try {
                capacity.fill();
                coordinator.restart();
                capacity.empty();
            } catch (IOException | IllegalStateException e) {
                capacity.violations.add(new Violation(
                        Invariant.FITS_THE_HEAP,
                        e + "; see " + coordinator.process().log()));
            }
            return capacity.violations;
        }
    }

    private void fill() throws IOException {
        ScheduledExecutorService heart = Executors.newSingleThreadScheduledExecutor();
        Future<?> unused = heart.scheduleWithFixedDelay(this::beat, 1, 1, TimeUnit.SECONDS);
        try {
            while (clients.size() < CONNECTIONS) {
                clients.add(new WireClient(coordinator.port()));
            }
            String refusal = "";
            for (int turn = 0; refusal.isEmpty(); turn++) {
                SyntheticLoad.Begun begun = SyntheticLoad.offer(clients.get(turn % CONNECTIONS), PER_TURN, TIMEOUT);
                xids.addAll(begun.xids());
                refusal = begun.refusal();
            }
            System.out.println(refusal);
            require(refusal.contains(LIMIT), "the refusal does not name the " + LIMIT);
            require(xids.size() >= LEAST_TRANSACTIONS, "only " + xids.size() + " transactions were accepted");
            double heap = ProcessFootprint.heap(coordinator.process());
            long answering = 0;
            for (WireClient client : clients) {
                answering += isFull(client.census()) ? 1 : 0;
            }
            expect("connections that see every transaction", answering, CONNECTIONS);
            System.out.printf(
                    "%,d live transactions with %,d locks and %,d connections take %.0f MB of a 512 MB heap%n",
                    xids.size(), clients.get(0).census().getLocks(), answering, heap);
        } finally {
            heart.shutdownNow();
            for (WireClient client : clients) {
                client.close();
            }
        }
    }

    private void empty() throws IOException {
        try (WireClient client = new WireClient(coordinator.port())) {
            expect("live transactions after kill -9", client.census().getLiveTransactions(), xids.size());
            require(SyntheticLoad.offer(client, 1, TIMEOUT).refusal().contains(LIMIT), "it takes more after kill -9");
            SyntheticLoad.serve(client);
            long committed = 0;
            for (int start = 0; start < xids.size(); start += CONNECTIONS) {
                committed +=
                        SyntheticLoad.commit(client, xids.subList(start, Math.min(xids.size(), start + CONNECTIONS)));
                SyntheticLoad.finish(client);
            }
            expect("commits", committed, xids.size());
            Instant end = Instant.now().plus(PATIENCE);
            while (client.census().getLiveTransactions() > 0 && FaultScheduler.pause(10, end)) {
                SyntheticLoad.finish(client);
            }
            expect("transactions left unfinished", client.census().getLiveTransactions(), 0);
            expect(
                    "commits of new work",
                    SyntheticLoad.commit(client, SyntheticLoad.begin(client, PER_TURN, TIMEOUT)),
                    PER_TURN);
            System.out.printf(
                    "After kill -9 and a restart, %,d commit, and the heap falls to %.0f MB%n",
                    committed, ProcessFootprint.heap(coordinator.process()));
        }
    }

    private boolean isFull(Wire.Census census) {
        return census.getLiveTransactions() == xids.size() && census.getLocks() == 2L * xids.size();
    }

    private void expect(String what, long found, long wanted) {
        require(found == wanted, what + ": " + found + ", not " + wanted);
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            violations.add(new Violation(Invariant.FITS_THE_HEAP, otherwise));
        }
    }

    private void beat() {
        for (WireClient client : clients) {
            try {
                client.beat();
            } catch (IOException closed) {
                // The census on that connection will fail.
            }
        }
    }
}
