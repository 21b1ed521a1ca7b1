package dev.tenon.jdbc;

import java.sql.SQLException;

/** A table of many small rows, for the test and the measurement of large branches. */
final class LargeTable {
    static final String UPDATE_ALL = "UPDATE big SET amount = amount + 1";
    static final String DIGEST = "SELECT COUNT(*), SUM(amount), SUM(amount * id), MAX(note) FROM big";

    private LargeTable() {}

    static void create(Sandbox sandbox, int rows) throws SQLException {
        sandbox.execute(
                "CREATE TABLE big (id INT PRIMARY KEY, note VARCHAR(40), amount DECIMAL(12,2))",
                "INSERT INTO big VALUES (1, 'a note of some thirty characters', 1)");
        for (int count = 1; count < rows; count *= 2) {
            sandbox.execute(
                    "INSERT INTO big SELECT id + %d, note, id FROM big WHERE id <= %d".formatted(count, rows - count));
        }
    }
}
