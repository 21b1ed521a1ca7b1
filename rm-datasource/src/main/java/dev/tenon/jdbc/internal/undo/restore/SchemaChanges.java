package dev.tenon.jdbc.internal.undo.restore;

import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.StableHash;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Undo;
import java.sql.SQLException;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * Finds the triggers and cascades that a writer did not know of, because they were newer than its description of the
 * table. What they did then has no images, so the undo must not be reported as done.
 */
record SchemaChanges(SqlRunner runner, UndoDialect dialect) {
    static Undo.Table.Known known(Table table) {
        Undo.Table.Known.Builder known = Undo.Table.Known.newBuilder().setAcceptsTriggers(table.hasAcceptedTriggers());
        table.triggers().forEach(trigger -> known.addTriggers(trigger.fingerprint()));
        for (ForeignKey key : table.definition().children()) {
            if (key.cascades()) {
                known.addCascades(fingerprint(key));
            }
        }
        return known.build();
    }

    /** Requires that the description has the foreign keys that refer to the table now. */
    void requireCurrentChildren(Table table) throws SQLException {
        if (!dialect.catalogue()
                .children(runner, table.name())
                .equals(table.definition().children())) {
            throw new StaleTableMetadataException(table);
        }
    }

    void requireNoneMissed(Undo.Table.Known known, Table table, List<RowChange> changes) throws SQLException {
        if (!table.definition().missingGrant().isEmpty() || table.triggers().contains(Trigger.HIDDEN)) {
            throw new SQLException("This account cannot see the triggers and foreign keys of " + table + ".", "42501");
        }
        requireNoNewTrigger(known, table, changes);
        if (!dialect.noticesNewForeignKeys() && changes.stream().anyMatch(SchemaChanges::freesKey)) {
            requireCurrentChildren(table);
            for (ForeignKey key : table.definition().children()) {
                if (key.cascades() && !known.getCascadesList().contains(fingerprint(key))) {
                    throw missed(
                            "The foreign key `" + key.name() + "` of `"
                                    + key.child().name() + "`",
                            table);
                }
            }
        }
    }

    private void requireNoNewTrigger(Undo.Table.Known known, Table table, List<RowChange> changes) throws SQLException {
        List<Trigger> described =
                table.triggers().stream().filter(trigger -> !trigger.isHidden()).toList();
        if (!fingerprints(dialect.catalogue().triggers(runner, table.name())).equals(fingerprints(described))) {
            throw new StaleTableMetadataException(table);
        }
        // What is recorded as an update may have been an upsert or a REPLACE, which fire the other triggers too.
        Set<Trigger.Event> events = table.hasKey() && changes.stream().noneMatch(RowChange::isUpdate)
                ? Set.of(Trigger.Event.INSERT, Trigger.Event.DELETE)
                : EnumSet.allOf(Trigger.Event.class);
        // A writer that could not see the triggers had accepted them all.
        boolean acceptedAny = known.getTriggersList().contains(Trigger.HIDDEN.fingerprint());
        for (Trigger trigger : described) {
            if (trigger.isUnsafe()
                    && !acceptedAny
                    && !known.getTriggersList().contains(trigger.fingerprint())
                    && !Collections.disjoint(trigger.events(), events)) {
                throw missed("The trigger `" + trigger.name() + "`", table);
            }
        }
    }

    private static UndoConflictException missed(String subject, Table table) {
        return new UndoConflictException(
                subject + " was added or changed at about the time of this write to " + table
                        + ", and may have written rows that the undo does not know of.",
                List.of());
    }

    private static boolean freesKey(RowChange change) {
        return change.before() != null
                && change.table().exclusiveKeys().stream()
                        .flatMap(key -> key.columns().stream())
                        .anyMatch(change::changed);
    }

    private static List<Integer> fingerprints(List<Trigger> triggers) {
        return triggers.stream().map(Trigger::fingerprint).toList();
    }

    private static int fingerprint(ForeignKey key) {
        return StableHash.of(key.child() + " " + key.childColumns() + " " + key.onDelete() + " " + key.onUpdate());
    }
}
