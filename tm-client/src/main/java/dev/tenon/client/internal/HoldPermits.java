package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Asks the coordinator, once for each table, whether its commits may be held. A query in another process cannot wait for
 * a held commit, and a lock outside the database may have led it to count on that commit. Thread-safe.
 */
public final class HoldPermits {
    private static final long ASK_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** The write has its rows locked meanwhile. After this long it commits without being held. */
    private static final long ANSWER_MILLIS = 1_000;

    /** @param answer true if the permit was given */
    private record Asked(HoldPermit permit, CompletableFuture<Boolean> answer, long atNanos) {
        boolean isRefused() {
            return !answer.getNow(true) || !permit.isValid();
        }
    }

    private final CoordinatorConnection connection;
    private final Map<Wire.TableName, Asked> asked = new ConcurrentHashMap<>();

    /** Those that the coordinator may recall. */
    private final Map<Long, HoldPermit> given = new ConcurrentHashMap<>();

    private final AtomicLong lastId = new AtomicLong();

    HoldPermits(CoordinatorConnection connection) {
        this.connection = connection;
    }

    /** Null if a commit with these changes may not be held. */
    public @Nullable PermittedHold beginHold(List<Wire.TableChanges> changes) {
        List<HoldPermit> begun = new ArrayList<>(changes.size());
        for (Wire.TableChanges table : changes) {
            Asked ask = current(table.getTable());
            if (!ask.answer.join() || !ask.permit.beginHold()) {
                new PermittedHold(begun).end();
                return null;
            }
            begun.add(ask.permit);
        }
        return new PermittedHold(begun);
    }

    /** Whether it is known that commits which change this table may not be held. It never waits. */
    public boolean isRefused(Wire.TableName table) {
        Asked ask = asked.get(table);
        return ask != null && ask.isRefused();
    }

    /** On the event loop, ahead of any repeated request, so that no held commit gets its answer before this one. */
    void renew() {
        for (HoldPermit permit : given.values()) {
            if (permit.isValid()) {
                Future<?> unused = send(permit, true);
            } else {
                drop(permit);
            }
        }
    }

    /** It waits for the holds under way. */
    void giveBack(long id, Consumer<Wire.PermitReturn> reply) {
        HoldPermit permit = given.get(id);
        try {
            reply.accept(
                    permit == null ? Wire.PermitReturn.newBuilder().setId(id).build() : permit.giveBack());
            given.remove(id);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
    }

    private Asked current(Wire.TableName table) {
        Asked ask = asked.get(table);
        if (ask != null && !(ask.isRefused() && System.nanoTime() - ask.atNanos > ASK_AGAIN_NANOS)) {
            return ask;
        }
        return asked.compute(table, (same, now) -> now == null || now.equals(ask) ? ask(table, ask) : now);
    }

    private Asked ask(Wire.TableName table, @Nullable Asked earlier) {
        // An answer that came too late may have given the earlier one.
        HoldPermit permit = earlier != null && earlier.permit.isValid()
                ? earlier.permit
                : new HoldPermit(lastId.incrementAndGet(), table);
        CompletableFuture<Boolean> answer = connection.isConnected()
                ? send(permit, false).completeOnTimeout(false, ANSWER_MILLIS, TimeUnit.MILLISECONDS)
                : CompletableFuture.completedFuture(false);
        return new Asked(permit, answer, System.nanoTime());
    }

    private CompletableFuture<Boolean> send(HoldPermit permit, boolean renewal) {
        CompletableFuture<Wire.Response> response = new CompletableFuture<>();
        CompletableFuture<Boolean> granted = response.handle((answer, none) -> {
            boolean isGiven = answer != null && !answer.hasFailure();
            if (isGiven) {
                given.put(permit.id, permit);
            } else {
                drop(permit);
            }
            return isGiven;
        });
        Wire.AskPermit.Builder ask = Wire.AskPermit.newBuilder()
                .setId(permit.id)
                .setTable(permit.table)
                .setRenewal(renewal);
        Wire.Request.Builder request = Wire.Request.newBuilder().setAskPermit(ask);
        if (renewal) {
            connection.sendAtOnce(request, response);
        } else {
            connection.sendAndComplete(request, response);
        }
        return granted.copy();
    }

    private void drop(HoldPermit permit) {
        permit.makeVoid();
        given.remove(permit.id);
    }
}
