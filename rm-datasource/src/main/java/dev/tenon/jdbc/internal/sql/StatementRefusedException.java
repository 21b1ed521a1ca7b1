package dev.tenon.jdbc.internal.sql;

import java.sql.SQLFeatureNotSupportedException;

/** A statement that Tenon will not run, because it could not undo it exactly. */
public final class StatementRefusedException extends SQLFeatureNotSupportedException {
    public static final String RUN_OUTSIDE = "Run it outside the global transaction.";
    private static final String OTHER_MODE = " See also XA mode (TenonXADataSource) in docs/modes.md.";

    /**
     * Says what, why, and what to do.
     *
     * @param subject such as "UPDATE on `account`"
     * @param cause a clause without its full stop
     * @param wayOut a whole sentence
     */
    public StatementRefusedException(String subject, String cause, String wayOut) {
        super("Cannot undo " + subject + ": " + cause + ". Nothing was changed. " + wayOut + OTHER_MODE, "0A000");
    }

    public StatementRefusedException(String message) {
        super(message, "0A000");
    }

    public static StatementRefusedException ofUnverifiedServer(String version) {
        return new StatementRefusedException("The undo log does not run on this server, '" + version
                + "': it depends on how MySQL, MariaDB and PostgreSQL themselves lock rows. Nothing was changed."
                + " See TCC and sagas in docs/modes.md.");
    }
}
