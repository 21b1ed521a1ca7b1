package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.sql.SQLSyntaxErrorException;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A table that an UPDATE or a DELETE writes to.
 *
 * @param assigned the value for each column that is set, in the order written; empty if it cannot stand alone
 */
record WriteTarget(TableRef ref, Table table, Map<Integer, TokenSpan> assigned) {
    static List<WriteTarget> of(CaptureAttempt attempt, Plan.Modify plan) throws SQLException {
        Map<TableRef, WriteTarget> targets = new LinkedHashMap<>();
        if (plan.delete() && plan.deleted().isEmpty()) {
            add(attempt, plan, plan.tables().get(0), targets);
        }
        for (QualifiedName name : plan.deleted()) {
            add(attempt, plan, find(plan, name), targets);
        }
        for (Assignment assignment : plan.assignments()) {
            WriteTarget target = add(attempt, plan, owner(attempt, plan, assignment), targets);
            QualifiedName qualifier = assignment.qualifier();
            // PostgreSQL reads "a.b" as field b of column a.
            boolean whole = qualifier == null || target.ref.answersTo(qualifier);
            String name = whole ? assignment.lastName() : assignment.path().get(0);
            int column = target.table.position(name);
            if (column < 0) {
                throw missing(attempt, target.table, name);
            }
            TokenSpan value = assignment.value();
            target.assigned.put(
                    column, whole && !target.assigned.containsKey(column) ? value : value.after(value.to()));
        }
        return List.copyOf(targets.values());
    }

    /** The assigned columns whose new values must be known in advance. */
    List<Integer> movingColumns() {
        return assigned.keySet().stream()
                .filter(column -> ChangeCollector.movesRows(table, column))
                .toList();
    }

    private static WriteTarget add(
            CaptureAttempt attempt, Plan.Modify plan, TableRef ref, Map<TableRef, WriteTarget> targets)
            throws SQLException {
        WriteTarget target = targets.get(ref);
        if (target == null) {
            target = new WriteTarget(ref, attempt.writable(ref.name(), WriteKind.of(plan)), new LinkedHashMap<>());
            targets.put(ref, target);
        }
        return target;
    }

    /** Only MySQL's joins, which stand before SET, can have more than one table written to. */
    private static TableRef owner(CaptureAttempt attempt, Plan.Modify plan, Assignment assignment) throws SQLException {
        if (!plan.joined() || plan.sources().size() > 1) {
            return plan.tables().get(0);
        }
        QualifiedName qualifier = assignment.qualifier();
        if (qualifier != null) {
            return find(plan, qualifier);
        }
        for (TableRef ref : plan.tables()) {
            if (ref.name() != null && attempt.tables().get(ref.name()).position(assignment.lastName()) >= 0) {
                return ref;
            }
        }
        throw unknown("column", assignment.lastName(), "42S22");
    }

    private static TableRef find(Plan.Modify plan, QualifiedName name) throws SQLException {
        return plan.tables().stream()
                .filter(ref -> ref.answersTo(name))
                .min(Comparator.comparing(ref -> !ref.label().equals(name.name())))
                .orElseThrow(() -> unknown("table", name.toString(), "42S02"));
    }

    /** Lets the database raise its own error for the column. If it has none, the description is too old. */
    private static SQLException missing(CaptureAttempt attempt, Table table, String column) throws SQLException {
        String qualified = ImageReader.ALIAS + "." + attempt.format().quote(column);
        Sql probe = Sql.of("SELECT " + qualified + " FROM " + table.sql() + " " + ImageReader.ALIAS + " WHERE 1 = 0");
        return attempt.runner().query(probe, result -> new StaleTableMetadataException(table));
    }

    private static SQLException unknown(String kind, String name, String state) {
        return new SQLSyntaxErrorException("Unknown " + kind + " '" + name + "' among the statement's targets.", state);
    }
}
