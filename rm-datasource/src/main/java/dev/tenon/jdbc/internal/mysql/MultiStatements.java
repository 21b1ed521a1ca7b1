package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What it takes to send a write together with the queries for its images. */
final class MultiStatements {
    private MultiStatements() {}

    /** Whether the user would see the same as from the write alone. */
    static boolean canCarry(ServerTraits server, StatementRequest request) {
        // MariaDB's driver applies a timeout to a script's first statement alone.
        return server.takesScripts()
                && (server.connectorJ() || !request.isTimed())
                && !request.keys().wanted();
    }

    /** Returns the driver's statement, on the result of the first part. */
    static Statement send(CaptureAttempt attempt, List<Sql> parts) throws SQLException {
        return attempt.writer().writeScript("START TRANSACTION", parts);
    }

    /** Follows the write, since the next image would clear its warnings. */
    static Sql showWarnings() {
        return Sql.of("SHOW WARNINGS");
    }

    static @Nullable SQLWarning warnings(ResultSet shown) throws SQLException {
        SQLWarning first = null;
        while (shown.next()) {
            SQLWarning warning = new SQLWarning(shown.getString(3), "01000", shown.getInt(2));
            if (first == null) {
                first = warning;
            } else {
                first.setNextWarning(warning);
            }
        }
        return first;
    }
}
