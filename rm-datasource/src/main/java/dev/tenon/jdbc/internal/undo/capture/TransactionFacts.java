package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import java.util.List;

/**
 * The local transaction as a statement finds it.
 *
 * @param isImplicit whether it ends with this statement or batch, which the application runs in auto-commit
 * @param hasNothingToLose whether a rollback of all of it would take back no earlier work
 * @param hasUnrecordedWrites whether it may hold writes from before it joined the global transaction
 * @param earlierChanges what its recorded statements did, oldest first
 */
public record TransactionFacts(
        boolean isImplicit,
        boolean hasNothingToLose,
        boolean hasUnrecordedWrites,
        List<RowChange> earlierChanges,
        BranchLimits limits) {}
