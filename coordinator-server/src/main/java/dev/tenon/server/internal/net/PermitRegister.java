package dev.tenon.server.internal.net;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps apart the tables whose commits clients may hold, and those that transactions query. It lives in this process
 * alone, as clients repeat their part on each connection. Thread-safe.
 */
final class PermitRegister {
    /** Of announced tables, and of permits. Past either, it gives no more permits. */
    static final int MAX_ENTRIES = 50_000;

    /** Hashes, with zero for any. A collision only stops some commits from being held. */
    private record Table(int database, int schema, int name) {
        static Table of(Wire.TableName table) {
            return new Table(
                    table.getDatabase().hashCode(),
                    table.getSchema().hashCode(),
                    table.getTable().hashCode());
        }

        /** This one, and each that stands for it among others. */
        List<Table> widenings() {
            return IntStream.range(0, 8)
                    .mapToObj(any -> new Table(
                            (any & 1) == 0 ? database : 0, (any & 2) == 0 ? schema : 0, (any & 4) == 0 ? name : 0))
                    .toList();
        }
    }

    static final class Permit {
        final long id;
        final SessionPermits owner;

        /** Completes when it is back, with the {@code nanoTime} of its last held commit, or null if it had none. */
        final CompletableFuture<@Nullable Long> lastUse = new CompletableFuture<>();

        private final Table table;

        private Permit(long id, SessionPermits owner, Table table) {
            this.id = id;
            this.owner = owner;
            this.table = table;
        }
    }

    private final Set<Table> queried = new HashSet<>();
    private final Map<Table, Set<Permit>> permitsByWidening = new HashMap<>();
    private int permits;

    /** Null if it is refused. */
    synchronized @Nullable Permit grant(long id, SessionPermits owner, Wire.TableName name) {
        Table table = Table.of(name);
        if (permits >= MAX_ENTRIES
                || queried.size() >= MAX_ENTRIES
                || table.widenings().stream().anyMatch(queried::contains)) {
            return null;
        }
        Permit permit = new Permit(id, owner, table);
        table.widenings()
                .forEach(wider -> permitsByWidening
                        .computeIfAbsent(wider, first -> new HashSet<>())
                        .add(permit));
        permits++;
        return permit;
    }

    /** Returns the permits for these tables, also those that are back. No more will be given. */
    synchronized List<Permit> announce(List<Wire.TableName> names) {
        Set<Permit> met = new HashSet<>();
        for (Table table : names.stream().map(Table::of).distinct().toList()) {
            if (queried.size() < MAX_ENTRIES) {
                queried.add(table);
            }
            met.addAll(permitsByWidening.getOrDefault(table, Set.of()));
        }
        return new ArrayList<>(met);
    }

    synchronized void forget(Permit permit) {
        for (Table wider : permit.table.widenings()) {
            permitsByWidening.computeIfPresent(wider, (same, all) -> all.remove(permit) && all.isEmpty() ? null : all);
        }
        permits--;
    }
}
