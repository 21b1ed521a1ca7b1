package dev.tenon.system.upgrade;

import static java.util.stream.Collectors.joining;

import dev.tenon.testkit.Database;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A shop's MariaDB database as SQL. Unlike {@code mariadb-dump}, it has the prepared XA branches too. */
final class DatabaseDump {
    private DatabaseDump() {}

    /**
     * Each line is a statement, and an empty line ends a session.
     *
     * @param xaWork by xid, the work that this database's prepared branches wrote
     */
    static String of(Database database, Map<String, String> xaWork) throws SQLException {
        List<String> lines = new ArrayList<>();
        try (Connection connection = database.connect();
                Statement statement = connection.createStatement()) {
            for (var row : database.rows("SHOW TABLES")) {
                String table = Objects.requireNonNull(row.get(0));
                String definition =
                        database.rows("SHOW CREATE TABLE " + table).get(0).get(1);
                lines.add(Objects.requireNonNull(definition).replaceAll("\\s+", " "));
                lines.addAll(inserts(statement, table, "TRUE"));
            }
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
            for (var branch : database.rows("XA RECOVER")) {
                String name = Objects.requireNonNull(branch.get(3));
                int xidLength = Integer.parseInt(Objects.requireNonNull(branch.get(1)));
                String work = xaWork.get(name.substring(0, xidLength));
                if (work != null) {
                    String id = "'%s', '%s', %s"
                            .formatted(name.substring(0, xidLength), name.substring(xidLength), branch.get(0));
                    lines.addAll(List.of("", "XA START " + id));
                    lines.addAll(inserts(statement, "effect", "work = '" + work + "'"));
                    lines.addAll(List.of("XA END " + id, "XA PREPARE " + id));
                }
            }
        }
        return String.join("\n", lines);
    }

    static void load(String dump, Database database) {
        for (String session : dump.split("\n\n", -1)) {
            database.execute(session.lines().toList());
        }
    }

    private static List<String> inserts(Statement statement, String table, String condition) throws SQLException {
        List<String> inserts = new ArrayList<>();
        try (ResultSet rows = statement.executeQuery("SELECT * FROM " + table + " WHERE " + condition)) {
            while (rows.next()) {
                List<String> values = new ArrayList<>();
                for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                    values.add(literal(rows, column));
                }
                inserts.add(values.stream().collect(joining(", ", "INSERT INTO " + table + " VALUES (", ")")));
            }
        }
        return inserts;
    }

    private static String literal(ResultSet row, int column) throws SQLException {
        if (row.getObject(column) == null) {
            return "NULL";
        }
        if (row.getMetaData().getColumnTypeName(column).matches(".*(BLOB|BINARY)")) {
            return "x'" + HexFormat.of().formatHex(row.getBytes(column)) + "'";
        }
        return "'"
                + row.getString(column).replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'";
    }
}
