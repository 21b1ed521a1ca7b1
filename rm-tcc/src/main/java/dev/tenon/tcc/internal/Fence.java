package dev.tenon.tcc.internal;

import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One local transaction's hold on a branch's fence row. The row exists from the try's commit to that of its confirm or
 * cancel, so a repeat, or a cancel with no try, finds nothing to do, and nothing is left to clean up.
 *
 * <p>A try inserts the row before its branch is registered. So phase two never comes before the row, only before its
 * commit, and then waits on its key.
 */
final class Fence {
    /** How the arguments are written. */
    private static final int FORMAT = 1;

    /** Phase two is offered again, and so need not wait for a slow try to the end. */
    private static final int WAIT_SECONDS = 5;

    private static final String KEY = " WHERE xid = ? AND branch_id = ?";

    record Row(String action, String arguments) {}

    private final Connection connection;
    private final BranchId branch;

    /** Written into the row, and looked for after the step: it is gone if the database rolled back in between. */
    private final long holder = ThreadLocalRandom.current().nextLong();

    Fence(Connection connection, BranchId branch) {
        this.connection = connection;
        this.branch = branch;
    }

    static OwnTable table(TableDialect dialect) {
        List<String> columns = List.of(
                "xid CHAR(64)",
                "branch_id BIGINT",
                "holder BIGINT",
                "format SMALLINT",
                "action_name VARCHAR(" + ActionDefinition.MAX_NAME_CHARS + ")",
                "arguments " + dialect.largeTextType());
        return new OwnTable("tenon_tcc_fence", columns, "xid, branch_id", OwnTable.Trait.ASCII);
    }

    void insert(Row row) throws SQLException {
        try (PreparedStatement insert = prepare("INSERT INTO tenon_tcc_fence"
                + " (holder, xid, branch_id, format, action_name, arguments) VALUES (?, ?, ?, ?, ?, ?)")) {
            insert.setInt(4, FORMAT);
            insert.setString(5, row.action());
            insert.setString(6, row.arguments());
            insert.executeUpdate();
        }
    }

    /** Locks the row; false if there is no committed one. */
    boolean lock() throws SQLException {
        try (PreparedStatement update = prepare("UPDATE tenon_tcc_fence SET holder = ?" + KEY)) {
            return update.executeUpdate() == 1;
        }
    }

    /** Waits for a try that is still open, and fails with a duplicate key if that one commits. */
    void proveAbsent() throws SQLException {
        insert(new Row("", ""));
        remove();
    }

    /** The row that this transaction holds. */
    Row read() throws SQLException {
        try (PreparedStatement select = prepare(held("SELECT format, action_name, arguments"));
                ResultSet row = select.executeQuery()) {
            requireHeld(row.next());
            if (row.getInt(1) > FORMAT) {
                throw new SQLException("The fence row was written by a newer release of Tenon. Upgrade this instance.");
            }
            return new Row(row.getString(2), row.getString(3));
        }
    }

    /** For the end of a try. */
    void verify() throws SQLException {
        try (PreparedStatement select = prepare(held("SELECT 1"));
                ResultSet row = select.executeQuery()) {
            requireHeld(row.next());
        }
    }

    void remove() throws SQLException {
        try (PreparedStatement delete = prepare(held("DELETE"))) {
            requireHeld(delete.executeUpdate() == 1);
        }
    }

    private static String held(String verb) {
        return verb + " FROM tenon_tcc_fence WHERE holder = ? AND xid = ? AND branch_id = ?";
    }

    private static void requireHeld(boolean held) throws SQLException {
        if (!held) {
            throw new SQLTransactionRollbackException("The step went on after the database had rolled its local"
                    + " transaction back, as on a deadlock. None of it took effect. Let such an exception through.");
        }
    }

    private PreparedStatement prepare(String sql) throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        statement.setQueryTimeout(WAIT_SECONDS);
        statement.setLong(1, holder);
        statement.setString(2, branch.xid().toString());
        statement.setLong(3, branch.id());
        return statement;
    }
}
