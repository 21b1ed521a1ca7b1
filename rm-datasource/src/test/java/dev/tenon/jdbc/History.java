package dev.tenon.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import javax.sql.DataSource;

/**
 * The calls of concurrent transactions, in the order in which they took effect. It is judged with no help from Tenon: if
 * nothing that committed has seen an undone write, then the committed calls alone give the same results again.
 */
final class History {
    private static final int EVENTS_SHOWN = 60;

    /** A read outside any transaction may see anything, so it is repeated but not judged. */
    private record Event(
            int position, String transaction, int connection, HistoryCall call, String result, boolean judged) {}

    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final Map<String, Integer> committedBefore = new HashMap<>();

    synchronized void add(String transaction, int connection, HistoryCall call, String result, boolean judged) {
        events.add(new Event(events.size(), transaction, connection, call, result, judged));
    }

    /** The transaction's calls up to now will never be taken back. */
    synchronized void markCommitted(String transaction) {
        committedBefore.put(transaction, events.size());
    }

    /** Repeats the committed calls on the rows as they were at first. Describes the first result that differs. */
    synchronized Optional<String> replay(DataSource bare) throws SQLException {
        List<Event> committed = events.stream().filter(this::isCommitted).toList();
        Map<Integer, Integer> lastUses = new HashMap<>();
        committed.forEach(event -> lastUses.put(event.connection, event.position));
        Map<Integer, Connection> open = new HashMap<>();
        try {
            for (Event event : committed) {
                if (!open.containsKey(event.connection)) {
                    open.put(event.connection, bare.getConnection());
                }
                String result = event.call.runOn(open.get(event.connection));
                if (event.judged && !result.equals(event.result)) {
                    return Optional.of("%s%nWithout the undone writes it gives %s. It came after:%n%s"
                            .formatted(describe(event), result, describeBefore(event.position)));
                }
                if (lastUses.get(event.connection) == event.position) {
                    open.remove(event.connection).close();
                }
            }
            return Optional.empty();
        } finally {
            for (Connection connection : open.values()) {
                connection.close();
            }
        }
    }

    private boolean isCommitted(Event event) {
        return event.position < committedBefore.getOrDefault(event.transaction, 0);
    }

    private String describeBefore(int position) {
        return events.subList(Math.max(0, position - EVENTS_SHOWN), position).stream()
                .map(this::describe)
                .collect(Collectors.joining("\n"));
    }

    private String describe(Event event) {
        return "%s %s, connection %d: %s%s"
                .formatted(
                        isCommitted(event) ? "kept  " : "UNDONE",
                        event.transaction,
                        event.connection,
                        event.call,
                        event.result.isEmpty() ? "" : " => " + event.result);
    }
}
