package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Tells the coordinator, once for each table, that transactions query it. Then no client holds its commits. Thread-safe. */
public final class QueriedTables {
    /** Past it they are forgotten, and announced again when they are next queried. */
    private static final int MAX_TABLES = 10_000;

    private static final long LONG_AGO_MILLIS = TimeUnit.DAYS.toMillis(365);

    /** The {@code nanoTime} after which no held commit on a table took effect: in any client, and in other clients. */
    private record Unheld(long anywhere, long elsewhere) {}

    private final CoordinatorConnection connection;
    private final Set<Wire.TableName> queried = ConcurrentHashMap.newKeySet();

    /** The answers on the present connection. */
    private volatile Map<Wire.TableName, Unheld> announced = new ConcurrentHashMap<>();

    QueriedTables(CoordinatorConnection connection) {
        this.connection = connection;
    }

    /** Returns once no commit that changes these tables is held. The first call for a table needs the coordinator. */
    public void announce(List<Wire.TableName> tables) {
        tables.forEach(this::unheld);
    }

    /**
     * Like {@link #announce}, for a snapshot that has begun already.
     *
     * @param awaitedOwn whether it has waited for this client's held commits
     * @return false if it may lack a commit that was held when it began
     */
    public boolean announceSince(List<Wire.TableName> tables, long snapshotNanos, boolean awaitedOwn) {
        boolean whole = true;
        for (Wire.TableName table : tables) {
            Unheld since = unheld(table);
            whole &= (awaitedOwn ? since.elsewhere : since.anywhere) - snapshotNanos <= 0;
        }
        return whole;
    }

    void disconnected() {
        announced = new ConcurrentHashMap<>();
    }

    /** Tells a new leader before it gives out permits, which a snapshot would later have to fail for. */
    void connected() {
        if (!queried.isEmpty()) {
            connection.sendAndForget(request(queried));
        }
    }

    private Unheld unheld(Wire.TableName table) {
        Map<Wire.TableName, Unheld> answers = announced;
        Unheld known = answers.get(table);
        if (known != null) {
            return known;
        }
        if (queried.size() >= MAX_TABLES) {
            queried.clear();
            answers.clear();
        }
        queried.add(table);
        Wire.Response answer =
                connection.requireSuccess(connection.sendAndWait(request(List.of(table)), Duration.ZERO));
        Unheld told = new Unheld(
                ago(answer.hasUnheldFor() ? answer.getUnheldFor() : LONG_AGO_MILLIS),
                ago(answer.hasUnheldElsewhereFor() ? answer.getUnheldElsewhereFor() : LONG_AGO_MILLIS));
        // Another thread's snapshot may have begun since an earlier answer, which must stand.
        return answers.computeIfAbsent(table, first -> told);
    }

    private static long ago(long millis) {
        return System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(millis);
    }

    private static Wire.Request.Builder request(Iterable<Wire.TableName> tables) {
        return Wire.Request.newBuilder()
                .setAnnounceQueries(Wire.AnnounceQueries.newBuilder().addAllTables(tables));
    }
}
