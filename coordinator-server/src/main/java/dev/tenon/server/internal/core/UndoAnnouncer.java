package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Tells the clients that read a schema of its undos. Until a client knows, its reads count as begun before the undo,
 * and fail for nothing. So a rollback's caller gets its answer only after them, and can run the work again anywhere.
 */
final class UndoAnnouncer {
    private final CoordinatorState state;
    private final LeaseDispatcher dispatcher;
    private final Map<Caller, Set<Wire.TableName>> untold = new LinkedHashMap<>();
    private CompletableFuture<?> received = CompletableFuture.completedFuture(true);

    UndoAnnouncer(CoordinatorState state, LeaseDispatcher dispatcher) {
        this.state = state;
        this.dispatcher = dispatcher;
    }

    void announce(List<CoreEvent> events) {
        events.stream()
                .filter(CoreEvent.Undone.class::isInstance)
                .distinct()
                .forEach(event -> collect((CoreEvent.Undone) event));
        untold.forEach((caller, tables) -> {
            Wire.UndoNotice.Builder notice = Wire.UndoNotice.newBuilder()
                    .setHistory(state.lastSequence())
                    .addAllTables(tables);
            received = CompletableFuture.allOf(received, caller.tellOfUndo(notice.build()));
        });
        untold.clear();
    }

    /** Completes once every notice so far has been received, or is overdue. */
    CompletableFuture<?> received() {
        return received;
    }

    private void collect(CoreEvent.Undone undone) {
        Predicate<Wire.Serve> readsIt = terms -> !terms.getSchema().isEmpty()
                && (terms.getSchema().equals(undone.table().getSchema())
                        || terms.getResource().getName().equals(undone.resource()));
        for (RegisteredResource resource : state.resources()) {
            for (Caller caller : dispatcher.servers(resource, readsIt)) {
                untold.computeIfAbsent(caller, unused -> new LinkedHashSet<>()).add(undone.table());
            }
        }
    }
}
