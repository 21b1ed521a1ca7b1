package dev.tenon.jdbc.internal.undo.spanning;

import dev.tenon.jdbc.internal.undo.restore.UndoLog;

/** What the spanning transactions of one database share. Thread-safe. */
public final class SpanningDatabase {
    private final SpanningDialect dialect;
    private final UndoLog undoLog;

    /** Commits can be banned only at a transaction's start, so all do that once any has run code that hides them. */
    private volatile boolean bansCommits;

    public SpanningDatabase(SpanningDialect dialect, UndoLog undoLog) {
        this.dialect = dialect;
        this.undoLog = undoLog;
    }

    public SpanningDialect dialect() {
        return dialect;
    }

    UndoLog undoLog() {
        return undoLog;
    }

    boolean bansCommits() {
        return bansCommits;
    }

    void banCommitsFromNowOn() {
        bansCommits = true;
    }
}
