package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TriggerBody;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Refuses a write if it, or its undo, fires a trigger that may do more than set columns of its own row. */
final class TriggerCheck {
    private static final String ACCEPT =
            "If the trigger is safe to run again on rollback, list it or the table in acceptTriggers.";

    private TriggerCheck() {}

    static void beforeWrite(SessionView session, Table table, WriteKind write) throws SQLException {
        for (Trigger.Event event : table.hasTriggers() ? write.events() : Set.<Trigger.Event>of()) {
            require(session, table, write.verb(), event, write.setsColumn());
            if (event == Trigger.Event.INSERT || (event == Trigger.Event.UPDATE && !table.hasKey())) {
                beforeUndo(session, table, write.verb(), Trigger.Event.DELETE, column -> true);
            }
            if (event == Trigger.Event.DELETE || (event == Trigger.Event.UPDATE && !table.hasKey())) {
                beforeUndo(session, table, write.verb(), Trigger.Event.INSERT, column -> true);
            }
        }
    }

    /** The undo may set more columns than the statement did, and may need an UPDATE to break a circle of references. */
    static void afterWrite(SessionView session, UndoStep.Group group) throws SQLException {
        Table table = group.table();
        if (table.hasTriggers() && group.undoEvent() == Trigger.Event.UPDATE) {
            Predicate<String> changed =
                    name -> group.changes().stream().anyMatch(change -> change.changed(table.position(name)));
            beforeUndo(session, table, "this write", Trigger.Event.UPDATE, changed);
        }
    }

    /**
     * An undo notices a trigger that its write did not know of. But a trigger also fires for rows that stay as they are,
     * which no undo looks at, so such a write asks the catalogue itself.
     */
    static void afterIdleWrite(CaptureAttempt attempt, List<RowChange> changes) throws SQLException {
        for (Map.Entry<Table, WriteKind> write : attempt.tables().written().entrySet()) {
            Table table = write.getKey();
            List<RowChange> own = changes.stream()
                    .filter(change -> change.table().name().equals(table.name()))
                    .toList();
            boolean mayHaveFired = own.isEmpty()
                    ? attempt.dialect().hasStatementTriggers()
                            || write.getValue().events().contains(Trigger.Event.INSERT)
                    : !own.stream().allMatch(RowChange::differs);
            if (mayHaveFired && hasNewTrigger(attempt, table)) {
                throw new StaleTableMetadataException(table);
            }
        }
    }

    private static boolean hasNewTrigger(CaptureAttempt attempt, Table table) throws SQLException {
        List<Integer> known =
                table.triggers().stream().map(Trigger::fingerprint).toList();
        return attempt.dialect().catalogue().triggers(attempt.runner(), table.name()).stream()
                .anyMatch(trigger -> trigger.isUnsafe() && !known.contains(trigger.fingerprint()));
    }

    private static void beforeUndo(
            SessionView session, Table table, String verb, Trigger.Event event, Predicate<String> sets)
            throws SQLException {
        require(session, table, verb, event, sets);
        for (Trigger trigger : table.triggers()) {
            if (event == Trigger.Event.INSERT && trigger.firesOn(event, sets) && trigger.body() != null) {
                if (!table.hasKey()) {
                    throw refusal(table, verb, trigger, "would change a restored row, which has no key to find it by");
                }
                // What it sets in a restored row is put right by an UPDATE.
                require(session, table, verb, Trigger.Event.UPDATE, column -> true);
            }
        }
    }

    private static void require(
            SessionView session, Table table, String verb, Trigger.Event event, Predicate<String> sets)
            throws SQLException {
        for (Trigger trigger : table.triggers()) {
            TriggerBody body = trigger.body();
            if (trigger.isAccepted() || !trigger.firesOn(event, sets)) {
                continue;
            }
            if (trigger.isHidden()) {
                throw new StatementRefusedException(
                        verb + " on " + table,
                        "this account cannot see whether the table has triggers",
                        "Grant it TRIGGER on the schema `" + table.name().schema() + "`.");
            } else if (body == null) {
                throw refusal(table, verb, trigger, "may write other rows");
            } else if (session.reachesStoredCode(new ReferencedNames(body.calls(), Set.of()))) {
                throw refusal(table, verb, trigger, "calls a stored function");
            } else if (table.hasKey() && table.keyColumns().stream().anyMatch(table::isStamp)) {
                throw refusal(table, verb, trigger, "or another one sets the key from the clock");
            }
        }
    }

    private static StatementRefusedException refusal(Table table, String verb, Trigger trigger, String cause) {
        return new StatementRefusedException(
                verb + " on " + table, "its trigger `" + trigger.name() + "` " + cause, ACCEPT);
    }
}
