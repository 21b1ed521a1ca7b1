package dev.tenon.tcc.internal;

import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.jdbccommon.internal.table.TableDialect;
import java.sql.Connection;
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

    static final String TABLE = "tenon_tcc_fence";

    private static final String HELD = " FROM tenon_tcc_fence WHERE holder = ? AND xid = ? AND branch_id = ?";

    record Row(String action, String arguments) {}

    private final SqlRunner runner;
    private final BranchId branch;

    /** Written into the row, and looked for after the step: it is gone if the database rolled back in between. */
    private final long holder = ThreadLocalRandom.current().nextLong();

    Fence(Connection connection, BranchId branch) {
        runner = new SqlRunner(connection, statement -> statement.setQueryTimeout(WAIT_SECONDS));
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
        return new OwnTable(TABLE, columns, "xid, branch_id", OwnTable.Trait.ASCII);
    }

    void insert(Row row) throws SQLException {
        Sql insert = keyed(
                "INSERT INTO tenon_tcc_fence (holder, xid, branch_id, format, action_name, arguments) VALUES (?, ?, ?");
        runner.update(insert.add(Sql.of(", ?, ?, ?)", FORMAT, row.action(), row.arguments())));
    }

    /** Locks the row; false if there is no committed one. */
    boolean lock() throws SQLException {
        return runner.update(keyed("UPDATE tenon_tcc_fence SET holder = ? WHERE xid = ? AND branch_id = ?")) == 1;
    }

    /** Waits for a try that is still open, and fails with a duplicate key if that one commits. */
    void proveAbsent() throws SQLException {
        insert(new Row("", ""));
        remove();
    }

    /** The row that this transaction holds. */
    Row read() throws SQLException {
        return runner.query(keyed("SELECT format, action_name, arguments" + HELD), row -> {
            requireHeld(row.next());
            if (row.getInt(1) > FORMAT) {
                throw new SQLException("The fence row was written by a newer release of Tenon. Upgrade this instance.");
            }
            return new Row(row.getString(2), row.getString(3));
        });
    }

    /** For the end of a try. */
    void verify() throws SQLException {
        requireHeld(isHeld());
    }

    boolean isHeld() throws SQLException {
        return runner.query(keyed("SELECT 1" + HELD), ResultSet::next);
    }

    void remove() throws SQLException {
        requireHeld(runner.update(keyed("DELETE" + HELD)) == 1);
    }

    private static void requireHeld(boolean held) throws SQLException {
        if (!held) {
            throw new SQLTransactionRollbackException("The step went on after the database had rolled its local"
                    + " transaction back, as on a deadlock. None of it took effect. Let such an exception through.");
        }
    }

    private Sql keyed(String sql) {
        return Sql.of(sql, holder, branch.xid().toString(), branch.id());
    }
}
