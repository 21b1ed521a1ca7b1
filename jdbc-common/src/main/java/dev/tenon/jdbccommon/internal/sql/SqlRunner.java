package dev.tenon.jdbccommon.internal.sql;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Runs Tenon's own SQL on one connection of the pool. */
public final class SqlRunner {
    /** Reads a whole result, or its current row. */
    public interface Reader<T> {
        T read(ResultSet result) throws SQLException;
    }

    /** Is shown each statement before it runs, to give it a timeout or to be able to cancel it. */
    public interface StatementListener {
        void beforeExecute(Statement statement) throws SQLException;
    }

    /** Takes queries of the information schema that must not run on this connection. */
    public interface CatalogueReader {
        /** Returns null if the query is to run here after all. */
        <T> @Nullable List<T> list(Sql sql, Reader<T> rowReader) throws SQLException;
    }

    private final Connection connection;
    private final StatementListener listener;
    private final @Nullable CatalogueReader catalogueReader;

    public SqlRunner(Connection connection) {
        this(connection, statement -> {});
    }

    public SqlRunner(Connection connection, StatementListener listener) {
        this(connection, listener, null);
    }

    public SqlRunner(Connection connection, StatementListener listener, @Nullable CatalogueReader catalogueReader) {
        this.connection = connection;
        this.catalogueReader = catalogueReader;
        this.listener = listener;
    }

    /** A column of the current row, with NULL as empty text. */
    public static String text(ResultSet result, int position) throws SQLException {
        return Objects.requireNonNullElse(result.getString(position), "");
    }

    /** The {@link #text} of consecutive columns. */
    public static List<String> texts(ResultSet result, int first, int count) throws SQLException {
        List<String> texts = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            texts.add(text(result, first + i));
        }
        return texts;
    }

    public Connection connection() {
        return connection;
    }

    public <T> T query(Sql sql, Reader<T> reader) throws SQLException {
        return query(sql, 0, reader);
    }

    public <T> T query(Sql sql, int fetchSize, Reader<T> reader) throws SQLException {
        try (Statement statement = open(sql)) {
            if (fetchSize != 0) {
                statement.setFetchSize(fetchSize);
            }
            try (ResultSet result = statement instanceof PreparedStatement prepared
                    ? prepared.executeQuery()
                    : statement.executeQuery(sql.text())) {
                return reader.read(result);
            }
        }
    }

    public <T> List<T> list(Sql sql, Reader<T> rowReader) throws SQLException {
        return query(sql, result -> {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(rowReader.read(result));
            }
            return rows;
        });
    }

    /** Like {@link #list}, for a query of the information schema that does not depend on the session. */
    public <T> List<T> catalogue(Sql sql, Reader<T> rowReader) throws SQLException {
        List<T> rows = catalogueReader == null ? null : catalogueReader.list(sql, rowReader);
        return rows != null ? rows : list(sql, rowReader);
    }

    /** Reads the row of a query that always has one. */
    public <T> T one(Sql sql, Reader<T> rowReader) throws SQLException {
        return list(sql, rowReader).get(0);
    }

    public int update(String sql) throws SQLException {
        return update(Sql.of(sql));
    }

    public int update(Sql sql) throws SQLException {
        try (Statement statement = open(sql)) {
            return statement instanceof PreparedStatement prepared
                    ? prepared.executeUpdate()
                    : statement.executeUpdate(sql.text());
        }
    }

    /** Runs a statement. Returns false if it fails in the expected way. */
    public boolean tryUpdate(Sql sql, Predicate<SQLException> expected) throws SQLException {
        try {
            update(sql);
            return true;
        } catch (SQLException e) {
            if (!expected.test(e)) {
                throw e;
            }
            return false;
        }
    }

    /** Runs a statement with no result, and returns its warnings. */
    public @Nullable SQLWarning warningsOf(Sql sql) throws SQLException {
        try (Statement statement = open(sql)) {
            boolean unused = statement instanceof PreparedStatement prepared
                    ? prepared.execute()
                    : statement.execute(sql.text());
            return statement.getWarnings();
        }
    }

    /** Runs the statements in order, in as few batches as their texts allow. */
    public void updateAll(List<Sql> all) throws SQLException {
        if (all.size() == 1) {
            update(all.get(0));
            return;
        }
        for (int next = 0; next < all.size(); ) {
            Sql first = all.get(next);
            String text = first.text();
            try (Statement statement = create(first)) {
                listener.beforeExecute(statement);
                for (; next < all.size() && all.get(next).hasParameters() == first.hasParameters(); next++) {
                    if (!(statement instanceof PreparedStatement prepared)) {
                        statement.addBatch(all.get(next).text());
                    } else if (all.get(next).text().equals(text)) {
                        all.get(next).bind(prepared);
                        prepared.addBatch();
                    } else {
                        break;
                    }
                }
                statement.executeBatch();
            }
        }
    }

    public void beforeExecute(Statement statement) throws SQLException {
        listener.beforeExecute(statement);
    }

    private Statement create(Sql sql) throws SQLException {
        return sql.hasParameters() ? connection.prepareStatement(sql.text()) : connection.createStatement();
    }

    /** A statement that is ready to run. */
    private Statement open(Sql sql) throws SQLException {
        Statement statement = create(sql);
        try {
            if (statement instanceof PreparedStatement prepared) {
                sql.bind(prepared);
            }
            listener.beforeExecute(statement);
            return statement;
        } catch (SQLException | RuntimeException e) {
            statement.close();
            throw e;
        }
    }
}
