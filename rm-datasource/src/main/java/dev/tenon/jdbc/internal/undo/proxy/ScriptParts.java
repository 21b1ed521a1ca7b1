package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.RowCountCalls;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.branch.ScriptRunner;
import dev.tenon.jdbc.internal.undo.branch.UndoSession;
import dev.tenon.jdbc.internal.undo.capture.StatementRequest;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Plans each statement of a string, or a single one that asks for the count of a write which Tenon ran. */
record ScriptParts(UndoSession session, boolean prepared, List<@Nullable Parameter> parameters, Requests requests) {
    interface Requests {
        StatementRequest of(String sql, List<@Nullable Parameter> values) throws SQLException;
    }

    List<ScriptRunner.Part> of(Plan.Script script) throws SQLException {
        if (!session.model().dialect().takesScripts()) {
            throw refusal(
                    "the driver is not set to send those", "Set allowMultiQueries=true, or send them one by one.");
        }
        List<ScriptRunner.Part> parts = new ArrayList<>();
        for (TokenSpan statement : script.statements()) {
            List<@Nullable Parameter> values =
                    new ArrayList<>(statement.toSql(parameters).parameters());
            parts.add(part(statement.text(), statement.syntax(), values));
        }
        return parts;
    }

    ScriptRunner.Part part(String written, Syntax syntax, List<@Nullable Parameter> values) throws SQLException {
        String sql = RowCountCalls.replaced(written, syntax, prepared);
        Plan plan = session.plan(sql, prepared);
        // Every part is planned before the first runs.
        if (plan instanceof Plan.Control
                || plan instanceof Plan.TemporaryTable
                || (plan instanceof Plan.Setting setting
                        && (setting.mayCommit()
                                || LeadingKeyword.OTHER.mayChangeSession(sql, syntax.settingWords())))) {
            throw refusal("one of them may commit, or change what the others mean", "Send that one on its own.");
        }
        return new ScriptRunner.Part(
                plan, requests.of(sql, values), session.reads(sql, prepared, values), !sql.equals(written));
    }

    private static StatementRefusedException refusal(String cause, String wayOut) {
        return new StatementRefusedException("several statements in one string", cause, wayOut);
    }
}
