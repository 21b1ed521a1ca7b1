package dev.tenon.jdbc;

import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** One database that is emptied between uses, which is much quicker than making another, and a bare connection to it. */
final class Sandbox implements AutoCloseable {
    final Target target;
    private Database database;
    private Connection outsider;

    Sandbox(Target target) throws SQLException {
        this.target = target;
        open(List.of());
    }

    private void open(List<String> settings) throws SQLException {
        database = target.createDatabase();
        outsider =
                database.with(target.engine == Engine.H2 ? settings : List.of()).connect();
        if (target.speaksMySql()) {
            execute("SET time_zone = '+00:00', lock_wait_timeout = 20");
            // Halves the time that it takes to create and drop a table.
            execute("SET GLOBAL innodb_file_per_table = OFF");
        } else if (target.engine == Engine.POSTGRESQL) {
            execute("SET TimeZone = 'UTC'; SET lock_timeout = '20s'");
        }
    }

    /** Drops everything, Tenon's tables too, then runs the statements. H2's settings belong to the whole database. */
    void reset(List<String> settings, List<String> setup) throws SQLException {
        if (target.engine == Engine.H2) {
            close();
            open(settings);
        } else if (target.speaksMySql()) {
            execute(
                    "DROP DATABASE IF EXISTS ${schema}_other",
                    "DROP DATABASE IF EXISTS ${schema}",
                    "CREATE DATABASE ${schema}",
                    "USE ${schema}");
        } else {
            for (String schema : rows("SELECT quote_ident(nspname) FROM pg_namespace"
                    + " WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'")) {
                execute("DROP SCHEMA " + schema + " CASCADE");
            }
            execute("CREATE SCHEMA public");
        }
        execute(setup.toArray(String[]::new));
    }

    Database database() {
        return database;
    }

    String expand(String sql) {
        return target.expand(sql, database);
    }

    /** Runs the statements past Tenon, in auto-commit. */
    void execute(String... statements) throws SQLException {
        try (Statement statement = outsider.createStatement()) {
            for (String sql : statements) {
                statement.execute(expand(sql));
            }
        }
    }

    /** Reads past Tenon; the cells of each row are joined by a space. */
    List<String> rows(String query) throws SQLException {
        try (Statement statement = outsider.createStatement();
                ResultSet result = statement.executeQuery(expand(query))) {
            return rows(result);
        }
    }

    static List<String> rows(ResultSet result) throws SQLException {
        List<String> rows = new ArrayList<>();
        while (result.next()) {
            List<String> cells = new ArrayList<>();
            for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                cells.add(result.getString(column));
            }
            rows.add(String.join(" ", cells));
        }
        return rows;
    }

    Snapshot snapshot() throws SQLException {
        return snapshot(List.of());
    }

    /** @param stamps columns to leave out */
    Snapshot snapshot(List<String> stamps) throws SQLException {
        return Snapshot.of(target.engine, outsider, database.name(), stamps);
    }

    @Override
    public void close() throws SQLException {
        if (target.speaksMySql()) {
            execute("DROP DATABASE IF EXISTS ${schema}_other");
        }
        outsider.close();
        database.close();
    }
}
