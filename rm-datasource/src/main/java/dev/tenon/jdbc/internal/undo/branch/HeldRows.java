package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.HoldWatch;
import dev.tenon.client.internal.Participant;
import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.read.ReadPlanner;
import dev.tenon.jdbc.internal.read.StatementReads;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes a statement wait for held commits whose rows it may read. The application has been told of those commits, and
 * may have started this statement because of one. Thread-safe.
 */
record HeldRows(UndoResource resource, HoldWatch holds) {
    private static final List<Wire.Read> EVERYTHING = List.of(Wire.Read.getDefaultInstance());

    /** A commit that takes longer is waiting for a server, which its readers may not need. */
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    /** For a statement whose reads are validated. A global transaction waits for as long as it could still commit. */
    void awaitFor(StatementReads reads) {
        if (!holds.isEmpty()) {
            Participant reader = resource.client().current();
            holds.awaitRows(
                    reader, reads.expected(resource.isCallerInScope()), reader == null ? PATIENCE : reader.timeLeft());
        }
    }

    /** For any other statement. Tenon must send nothing on its connection. */
    void awaitFor(SessionView view, String sql, boolean prepared, List<@Nullable Parameter> parameters) {
        if (!holds.isEmpty()) {
            LeadingKeyword keyword = LeadingKeyword.of(sql, Dialects.SETTING_WORDS);
            List<Wire.Read> reads = keyword == LeadingKeyword.QUERY || keyword == LeadingKeyword.WRITE
                    ? expected(view, sql, prepared, parameters)
                    : EVERYTHING;
            holds.awaitRows(resource.client().current(), reads, PATIENCE);
        }
    }

    /** For a statement that fixes what later ones will see of this database. Returns false if some are still held. */
    boolean awaitAll() throws SQLException {
        Wire.TableName anyTable = Wire.TableName.newBuilder()
                .setDatabase(resource.database().names().identity())
                .build();
        List<Wire.Read> all = List.of(Wire.Read.newBuilder().setTable(anyTable).build());
        return holds.awaitRows(resource.client().current(), all, PATIENCE);
    }

    private List<Wire.Read> expected(
            SessionView view, String sql, boolean prepared, List<@Nullable Parameter> parameters) {
        DatabaseModel model = view.database();
        if (view.hasChangedSettings()) {
            return EVERYTHING;
        }
        try {
            ReadPlanner planner = resource.database().reads();
            StatementReads reads = planner.prepareIfPlanned(model, sql, prepared, parameters);
            if (reads == null && resource.hasFreeConnection()) {
                reads = resource.phaseTwoConnections().use(other -> {
                    SessionView elsewhere = SessionView.asThePoolGivesIt(model, other.connection(), resource);
                    StatementReads planned = planner.prepare(elsewhere, sql, prepared, parameters, 0, read -> {});
                    other.connection().rollback();
                    return planned;
                });
            }
            return reads == null ? EVERYTHING : reads.expected(resource.isCallerInScope());
        } catch (SQLException unplanned) {
            return EVERYTHING;
        }
    }
}
