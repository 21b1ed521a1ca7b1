package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the functions that are called with no brackets: behind an operator, or as a field of a row. Thread-safe. */
final class ImplicitCalls {
    /** Every qualified column of a statement is asked about, so one answer serves the whole burst. */
    private static final long LIFETIME_NANOS = Duration.ofSeconds(1).toNanos();

    private static final String QUERY = """
            SELECT '.' || p.proname, quote_ident(p.proname) FROM pg_proc p JOIN pg_type t ON t.oid = p.proargtypes[0]
            WHERE p.pronamespace <> 'pg_catalog'::regnamespace AND p.pronargs - p.pronargdefaults <= 1
              AND (t.typtype = 'c' OR t.typname IN ('record', 'anyelement'))
            UNION SELECT '.' || o.oprname, quote_ident(p.proname) FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
            WHERE p.pronamespace <> 'pg_catalog'::regnamespace""";

    private record Known(Map<String, String> calls, long since) {}

    private volatile @Nullable Known known;

    /** SQL that calls each function that this mention may stand for. */
    String behind(SqlRunner runner, QualifiedName mention) throws SQLException {
        Known current = known;
        if (current == null || System.nanoTime() - current.since > LIFETIME_NANOS) {
            Map<String, String> calls = new HashMap<>();
            runner.list(
                    Sql.of(QUERY),
                    result -> calls.merge(result.getString(1), result.getString(2) + "() ", String::concat));
            current = new Known(calls, System.nanoTime());
            known = current;
        }
        return current.calls.getOrDefault(mention.name(), "");
    }
}
