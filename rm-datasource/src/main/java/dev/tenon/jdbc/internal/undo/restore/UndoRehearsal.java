package dev.tenon.jdbc.internal.undo.restore;

import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.List;

/**
 * Tries an undo straight after its write, and takes it back, where only the rows can tell whether it will work: a check
 * may reject a row that is older than it, and a trigger may compute another value than the row had.
 */
public final class UndoRehearsal {
    private static final SqlSavepoint START = SqlSavepoint.named("tenon_undo_rehearsal");

    private UndoRehearsal() {}

    public static void refuseUnlessItWorks(CaptureAttempt attempt, List<UndoStep> steps) throws SQLException {
        Table doubtful = null;
        for (UndoStep step : steps) {
            for (UndoStep.Group group : step.groups()) {
                doubtful = doubtful == null && isDoubtful(group) ? group.table() : doubtful;
            }
        }
        if (doubtful == null) {
            return;
        }
        SqlRunner runner = attempt.runner();
        DatabaseModel database = attempt.session().database();
        runner.update(START.set());
        try {
            database.dialect().restore().prepareTransaction(runner);
            new BranchRestorer(runner, database, BranchRestorer.Manner.REHEARSAL)
                    .restore(UndoRecords.record(steps, ""), false);
        } catch (SQLException failure) {
            if (!(failure instanceof UndoConflictException) && !UndoPhaseTwo.isPermanent(database, failure)) {
                throw failure;
            }
            String trouble = (failure instanceof UndoConflictException conflict
                            ? conflict
                            : UndoPhaseTwo.rejected(failure))
                    .inWords();
            throw doubtful.writeRefused(
                    "a constraint or a trigger would not let a row come back as it is now (" + trouble + ")",
                    "Mend the row outside the global transaction or, for a trigger, see acceptTriggers.");
        }
        runner.update(START.rollback());
        runner.update(START.release());
    }

    private static boolean isDoubtful(UndoStep.Group group) {
        Trigger.Event event = group.undoEvent();
        return event != Trigger.Event.DELETE
                && (group.table().definition().code().mayRejectOldRows()
                        || group.table().triggers().stream()
                                .anyMatch(trigger -> trigger.body() != null
                                        && !trigger.body().derived().isEmpty()
                                        && trigger.events().contains(event)));
    }
}
