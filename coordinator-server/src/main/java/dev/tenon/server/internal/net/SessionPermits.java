package dev.tenon.server.internal.net;

import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.WireFailures;
import dev.tenon.server.internal.net.PermitRegister.Permit;
import io.netty.channel.Channel;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One client's dealings with the {@link PermitRegister}. It belongs to the connection's event loop. */
final class SessionPermits {
    /** How long the permits of a client that has left still count against the snapshots of others. */
    private static final int REMEMBERED_SECONDS = 60;

    private static final int MAX_AWAITED = 4 * PermitRegister.MAX_ENTRIES;

    private final Channel channel;
    private final PermitRegister register;
    private final BooleanSupplier knowsAllQueries;
    private final Consumer<Wire.ServerFrame.Builder> send;
    private final Map<Long, Permit> permits = new HashMap<>();
    private final Set<Permit> recalled = new HashSet<>();
    private final AtomicInteger awaited = new AtomicInteger();

    /** @param knowsAllQueries false while clients may still rely on what they announced to an earlier leader */
    SessionPermits(
            Channel channel,
            PermitRegister register,
            BooleanSupplier knowsAllQueries,
            Consumer<Wire.ServerFrame.Builder> send) {
        this.channel = channel;
        this.register = register;
        this.knowsAllQueries = knowsAllQueries;
        this.send = send;
    }

    Wire.Response.Builder ask(Wire.AskPermit ask) {
        Permit permit = permits.get(ask.getId());
        if (permit == null && (ask.getRenewal() || knowsAllQueries.getAsBoolean())) {
            permit = register.grant(ask.getId(), this, ask.getTable());
        }
        if (permit == null || recalled.contains(permit)) {
            return refusal(Wire.Failure.Code.NOT_READY, "Transactions may query this table.");
        }
        permits.put(permit.id, permit);
        return Wire.Response.newBuilder();
    }

    /** The answer may come on any thread. */
    CompletableFuture<Wire.Response.Builder> announce(Wire.AnnounceQueries announcement) {
        List<Permit> met = register.announce(announcement.getTablesList());
        if (awaited.addAndGet(met.size()) > MAX_AWAITED) {
            awaited.addAndGet(-met.size());
            String why = "This client's announcements wait for more than " + MAX_AWAITED + " permits.";
            return CompletableFuture.completedFuture(refusal(Wire.Failure.Code.LIMIT, why));
        }
        met.forEach(permit -> permit.owner.channel.eventLoop().execute(() -> permit.owner.recall(permit)));
        return CompletableFuture.allOf(
                        met.stream().map(permit -> permit.lastUse).toArray(CompletableFuture<?>[]::new))
                .thenApply(allBack -> {
                    awaited.addAndGet(-met.size());
                    Wire.Response.Builder response = Wire.Response.newBuilder();
                    unusedMillis(met.stream()).ifPresent(response::setUnheldFor);
                    unusedMillis(met.stream().filter(permit -> !permit.owner.equals(this)))
                            .ifPresent(response::setUnheldElsewhereFor);
                    return response;
                });
    }

    void returned(Wire.PermitReturn back) {
        Permit permit = permits.get(back.getId());
        if (permit != null) {
            recalled.add(permit);
            long unused = TimeUnit.MILLISECONDS.toNanos(Math.max(0, back.getUnusedFor()));
            permit.lastUse.complete(back.hasUnusedFor() ? System.nanoTime() - unused : null);
        }
    }

    /** The client must renew its permits before it completes a commit that it has held. */
    void disconnected() {
        permits.values().forEach(permit -> permit.lastUse.complete(System.nanoTime()));
        if (!permits.isEmpty() && !channel.eventLoop().isShuttingDown()) {
            Future<?> unused = channel.eventLoop()
                    .schedule(() -> permits.values().forEach(register::forget), REMEMBERED_SECONDS, TimeUnit.SECONDS);
        }
    }

    private void recall(Permit permit) {
        if (recalled.add(permit)) {
            send.accept(Wire.ServerFrame.newBuilder()
                    .setPermitRecall(Wire.PermitRecall.newBuilder().setId(permit.id)));
        }
    }

    private static Wire.Response.Builder refusal(Wire.Failure.Code code, String why) {
        return Wire.Response.newBuilder().setFailure(WireFailures.of(code, why));
    }

    private static OptionalLong unusedMillis(Stream<Permit> back) {
        long now = System.nanoTime();
        return back.map(permit -> permit.lastUse.join())
                .filter(Objects::nonNull)
                .mapToLong(last -> TimeUnit.NANOSECONDS.toMillis(now - last))
                .min();
    }
}
