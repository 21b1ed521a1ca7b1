package dev.tenon.bench.load;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** Two branches with a lock each, on resources whose phase two only counts. */
final class TenonBranches implements Application {
    private static final Duration BYSTANDER_TIMEOUT = Duration.ofMinutes(30);
    private static final int BYSTANDER_THREADS = 64;

    private final Tenon tenon;
    private final Client client;
    private final int bystanders;
    private final AtomicLong lastKey = new AtomicLong();
    private final LongAdder committed = new LongAdder();
    private final LongAdder finishedBranches = new LongAdder();
    private final List<ServedResource> resources;

    private record Counting(String name, LongAdder finished) implements ResourceManager {
        @Override
        public String identity() {
            return "bench";
        }

        /** As for the undo log. */
        @Override
        public Duration commitInterval() {
            return Duration.ofMillis(20);
        }

        @Override
        public void finish(PhaseTwoWork work) {
            work.items().forEach(PhaseTwoWork.Item::done);
            if (work.isCommit()) {
                finished.add(work.items().size());
            }
        }
    }

    TenonBranches(Fixture fixture) throws InterruptedException, ExecutionException {
        tenon = new TenonCoordination(fixture).tenon();
        client = Client.of(tenon);
        bystanders = fixture.number(Setting.BYSTANDERS);
        resources = List.of(
                client.serve(new Counting(fixture.ownName("first"), finishedBranches)),
                client.serve(new Counting(fixture.ownName("second"), finishedBranches)));
        Runnable bystander = () ->
                register(client.initiate(Wire.Label.getDefaultInstance(), BYSTANDER_TIMEOUT, /* dirtyReads= */ false));
        ExecutorService threads = Executors.newFixedThreadPool(BYSTANDER_THREADS);
        for (Future<Object> opened :
                threads.invokeAll(Collections.nCopies(bystanders, Executors.callable(bystander)))) {
            opened.get();
        }
        threads.shutdown();
    }

    @Override
    public void transact() {
        tenon.run(() -> register(Objects.requireNonNull(client.current())));
        committed.increment();
    }

    private void register(Participant participant) {
        String key = Long.toString(lastKey.incrementAndGet());
        for (ServedResource resource : resources) {
            try (PhaseOneOperation operation = participant.openLocalTransaction(resource)) {
                operation.register(
                        client.newId(),
                        new LockRequest().add("account", key, Wire.LockMode.EXCLUSIVE),
                        LockWait.none());
                operation.succeed();
            }
        }
    }

    @Override
    public long unfinished() {
        return client.census().getLiveTransactions() - bystanders;
    }

    @Override
    public Optional<String> audit() {
        return Application.expect("committed branches", committed.sum() * resources.size(), finishedBranches.sum())
                .or(() -> Application.expect(
                        "locks",
                        (long) bystanders * resources.size(),
                        client.census().getLocks()));
    }
}
