package dev.tenon.jdbc;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Something that an application does on a connection, and that can be done again on another. */
sealed interface HistoryCall {
    String CONSTRAINT_ERROR = "constraint error ";

    /** Returns all that the application learns from it. */
    String runOn(Connection connection) throws SQLException;

    /** Whether a write with this result has written. */
    static boolean changedRows(String result) {
        return !result.startsWith(CONSTRAINT_ERROR) && !result.equals("0") && !result.equals("[]");
    }

    record Isolation(int level) implements HistoryCall {
        @Override
        public String runOn(Connection connection) throws SQLException {
            connection.setTransactionIsolation(level);
            return "";
        }
    }

    enum Boundary implements HistoryCall {
        BEGIN,
        COMMIT,
        ROLLBACK;

        @Override
        public String runOn(Connection connection) throws SQLException {
            switch (this) {
                case BEGIN -> connection.setAutoCommit(false);
                case COMMIT -> connection.commit();
                case ROLLBACK -> connection.rollback();
            }
            connection.setAutoCommit(this != BEGIN);
            return "";
        }
    }

    /** How much of a result the application takes. */
    enum Fetch {
        ALL,
        ONE_AT_A_TIME,
        FIRST_ROW,
        MAX_ONE_ROW
    }

    /** A statement, in the form that {@link SqlGrammar} gives it. */
    record Sql(String text, boolean prepared, Fetch fetch) implements HistoryCall {
        private static final Pattern VALUE = Pattern.compile("\\{([^}]*)}");

        static Sql plain(String text) {
            return new Sql(text, false, Fetch.ALL);
        }

        static Sql inAnyManner(String text, Random random) {
            // Only an ordered result has a first row.
            boolean ordered = text.matches("SELECT .* ORDER BY [^()]* LIMIT \\d( OFFSET \\d)?");
            List<Fetch> choices = ordered ? List.of(Fetch.values()) : List.of(Fetch.ALL, Fetch.ONE_AT_A_TIME);
            return new Sql(text, random.nextBoolean(), choices.get(random.nextInt(choices.size())));
        }

        @Override
        public String runOn(Connection connection) throws SQLException {
            String sql = VALUE.matcher(text).replaceAll(prepared ? "?" : "$1");
            try (Statement statement = prepared ? connection.prepareStatement(sql) : connection.createStatement()) {
                statement.setFetchSize(fetch == Fetch.ONE_AT_A_TIME ? 1 : 0);
                statement.setMaxRows(fetch == Fetch.MAX_ONE_ROW ? 1 : 0);
                boolean hasRows = prepared ? bind((PreparedStatement) statement).execute() : statement.execute(sql);
                return hasRows ? rows(statement.getResultSet()) : Integer.toString(statement.getUpdateCount());
            } catch (SQLException e) {
                if (!String.valueOf(e.getSQLState()).startsWith("23")) {
                    throw e;
                }
                return CONSTRAINT_ERROR + e.getSQLState() + " " + e.getErrorCode();
            }
        }

        private PreparedStatement bind(PreparedStatement statement) throws SQLException {
            int index = 1;
            for (MatchResult match : VALUE.matcher(text).results().toList()) {
                String value = match.group(1);
                if (value.startsWith("'")) {
                    statement.setString(index++, value.substring(1, value.length() - 1));
                } else if (value.contains(".")) {
                    statement.setBigDecimal(index++, new BigDecimal(value));
                } else {
                    statement.setInt(index++, Integer.parseInt(value));
                }
            }
            return statement;
        }

        private String rows(ResultSet result) throws SQLException {
            List<String> rows = new ArrayList<>();
            if (fetch != Fetch.FIRST_ROW) {
                rows.addAll(Sandbox.rows(result));
            } else if (result.next()) {
                rows.add(result.getString(1));
            }
            Collections.sort(rows);
            return rows.toString();
        }

        @Override
        public String toString() {
            return (prepared ? text : VALUE.matcher(text).replaceAll("$1"))
                    + (fetch == Fetch.ALL ? "" : " -- " + fetch);
        }
    }
}
