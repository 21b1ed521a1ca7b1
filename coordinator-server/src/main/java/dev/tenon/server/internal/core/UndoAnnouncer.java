package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Tells the clients that read a schema of its undos. Until a client knows, its reads count as begun before the undo,
 * and fail for nothing.
 */
record UndoAnnouncer(CoordinatorState state, LeaseDispatcher dispatcher) {
    void announce(List<CoreEvent> events) {
        Set<CoreEvent.Undone> undos = new LinkedHashSet<>();
        for (CoreEvent event : events) {
            if (event instanceof CoreEvent.Undone undone) {
                undos.add(undone);
            }
        }
        Map<Caller, Set<Wire.TableName>> news = new LinkedHashMap<>();
        for (CoreEvent.Undone undone : undos) {
            for (RegisteredResource resource : state.resources()) {
                for (Caller caller : dispatcher.servers(resource, terms -> concerns(undone, terms))) {
                    news.computeIfAbsent(caller, unused -> new LinkedHashSet<>())
                            .add(undone.table());
                }
            }
        }
        news.forEach((caller, tables) -> caller.tellOfUndo(Wire.UndoNotice.newBuilder()
                .setHistory(state.lastSequence())
                .addAllTables(tables)
                .build()));
    }

    private static boolean concerns(CoreEvent.Undone undone, Wire.Serve terms) {
        return !terms.getSchema().isEmpty()
                && (terms.getSchema().equals(undone.table().getSchema())
                        || terms.getResource().getName().equals(undone.resource()));
    }
}
