package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Adds a locking clause to each subquery. MySQL's writes read the newest rows in their subqueries, but its SELECT ...
 * FOR UPDATE reads them from the transaction's snapshot.
 */
record LockedSubqueries(List<@Nullable Parameter> parameters, RowFormat format) {
    Sql within(TokenSpan span) throws SQLException {
        Sql sql = new Sql();
        int copied = span.from();
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            if (span.is(i, "(") && span.inside(i).hasSubquery()) {
                TokenSpan inner = span.inside(i);
                sql.add(span.part(copied, i + 1).toSql(parameters));
                sql.add(inner.isQuery() ? query(inner) : within(inner));
                copied = inner.to();
            }
        }
        return sql.add(span.after(copied).toSql(parameters));
    }

    /** The query, with a lock on itself and on each subquery. */
    Sql query(TokenSpan query) throws SQLException {
        int union = query.find(query.from(), "UNION", "INTERSECT", "EXCEPT");
        if (union == query.to()) {
            int fromAt = query.find(query.from(), "FROM");
            TokenSpan tables =
                    query.part(fromAt + 1, query.find(fromAt, "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT"));
            boolean locks = query.find(query.from(), "FOR", "LOCK") < query.to();
            return within(query)
                    .add(fromAt < query.to() && !locks ? format.lockOver(tables, MySqlRowFormat.SHARE_LOCK) : "");
        }
        // Only a part in brackets may have its own lock, and a recursive part may not be in brackets.
        if (query.startsWith("WITH") || query.source().all().is(1, "RECURSIVE")) {
            return within(query);
        }
        Sql sql = new Sql();
        int start = query.from();
        for (; union < query.to(); union = query.find(start, "UNION", "INTERSECT", "EXCEPT")) {
            int next = union + (query.is(union + 1, "ALL") || query.is(union + 1, "DISTINCT") ? 2 : 1);
            sql.add(bracketed(query.part(start, union)))
                    .add(" " + query.part(union, next).text() + " ");
            start = next;
        }
        int order = query.find(start, "ORDER", "LIMIT");
        return sql.add(bracketed(query.part(start, order))).add(" ").add(within(query.after(order)));
    }

    private Sql bracketed(TokenSpan part) throws SQLException {
        return part.isBracketed() || part.find(part.from(), "FROM") == part.to()
                ? within(part)
                : Sql.of("(").add(query(part)).add(")");
    }
}
