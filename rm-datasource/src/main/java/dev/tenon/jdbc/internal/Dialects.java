package dev.tenon.jdbc.internal;

import dev.tenon.jdbc.internal.h2.H2SpanningDialect;
import dev.tenon.jdbc.internal.h2.H2Syntax;
import dev.tenon.jdbc.internal.h2.H2UndoDialect;
import dev.tenon.jdbc.internal.mysql.MySqlSpanningDialect;
import dev.tenon.jdbc.internal.mysql.MySqlSyntax;
import dev.tenon.jdbc.internal.mysql.MySqlUndoDialect;
import dev.tenon.jdbc.internal.mysql.MySqlXaDialect;
import dev.tenon.jdbc.internal.postgres.PostgresSpanningDialect;
import dev.tenon.jdbc.internal.postgres.PostgresSyntax;
import dev.tenon.jdbc.internal.postgres.PostgresUndoDialect;
import dev.tenon.jdbc.internal.postgres.PostgresXaDialect;
import dev.tenon.jdbc.internal.sql.SettingWords;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.capture.UndoDialect;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbc.internal.xa.dialect.XaDialect;
import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;

/** The only class outside a database's package that names its dialects. */
public final class Dialects {
    /** Those of every database, for statements that are not planned: they may run before the database is known. */
    public static final SettingWords SETTING_WORDS =
            SettingWords.union(H2Syntax.SETTING_WORDS, MySqlSyntax.SETTING_WORDS, PostgresSyntax.SETTING_WORDS);

    private Dialects() {}

    public static UndoDialect undo(DatabaseType type, SqlRunner runner) throws SQLException {
        return switch (type) {
            case H2 -> H2UndoDialect.of(runner);
            case MYSQL -> MySqlUndoDialect.of(runner);
            case POSTGRESQL -> PostgresUndoDialect.of(runner);
        };
    }

    /** For a database whose undo log is in this schema. */
    public static SpanningDialect spanning(DatabaseType type, UndoDialect undo, String schema) {
        return switch (type) {
            case H2 -> new H2SpanningDialect(undo.format().quote(schema) + "." + TableCache.UNDO_TABLE);
            case MYSQL -> new MySqlSpanningDialect(undo);
            case POSTGRESQL -> new PostgresSpanningDialect();
        };
    }

    public static XaDialect xa(DatabaseType type, DatabaseMetaData server) throws SQLException {
        return switch (type) {
            case H2 ->
                throw new SQLFeatureNotSupportedException(
                        "XA mode cannot run on " + type + ". Use TenonDataSource, the undo-log mode.");
            case MYSQL -> new MySqlXaDialect(server);
            case POSTGRESQL -> new PostgresXaDialect();
        };
    }
}
