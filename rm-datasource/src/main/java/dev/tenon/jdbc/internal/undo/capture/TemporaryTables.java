package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.Syntax;
import java.sql.SQLException;
import java.util.List;

/** Lets a session work in its temporary tables. Like its variables, they are its own scratch, and are not undone. */
final class TemporaryTables {
    private TemporaryTables() {}

    /** Whether the write changes nothing but such a table. */
    static boolean isTarget(SessionView session, Plan.Write write) throws SQLException {
        QualifiedName target = null;
        if (write instanceof Plan.Insert insert) {
            target = insert.table().name();
        } else if (write instanceof Plan.Modify modify
                && !(modify.joined() && modify.all().syntax().has(Syntax.Feature.MULTI_TABLE_WRITES))) {
            target = modify.tables().get(0).name();
        }
        TableDefinition table = target == null ? null : describe(session, target);
        if (table == null || !table.isTemporary() || !table.triggers().isEmpty()) {
            return false;
        }
        for (ReferencedNames calls : table.code().allCalls()) {
            session.requireNoWritingRoutine(calls);
        }
        return true;
    }

    /**
     * Refuses to drop a lasting table, or to hide one, whose undo would then take the wrong table's rows for its own.
     */
    static void requireHarmless(SessionView session, Plan.TemporaryTable plan) throws SQLException {
        if (!plan.creates() && plan.saysTemporary()) {
            return;
        }
        List<Catalogue.Relation> found =
                session.database().dialect().catalogue().relations(session.runner(), plan.table(), false);
        if (!plan.creates()
                && !found.isEmpty()
                && !describe(session, plan.table()).isTemporary()) {
            throw new StatementRefusedException("DROP", "DDL has no row images", StatementRefusedException.RUN_OUTSIDE);
        } else if (plan.creates()
                && found.stream().anyMatch(relation -> relation.kind() == Catalogue.Relation.Kind.TABLE)) {
            throw new StatementRefusedException(
                    "CREATE",
                    "the temporary table would hide the table `" + plan.table() + "`",
                    "Give it another name.");
        }
    }

    private static TableDefinition describe(SessionView session, QualifiedName name) throws SQLException {
        return session.database()
                .tables()
                .get(session.runner(), session.settings().namespace(), name)
                .definition();
    }
}
