package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Prints how the time and memory of one branch grow with its rows. Only {@code scripts/measure-large-branch} runs it. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class LargeBranchMeasurement extends AccountSuite {
    private static final int WARM_UP_ROWS = 20_000;

    @Test
    void tenThousandAgainstAHundredThousandRows() throws SQLException {
        for (String statement : List.of(
                LargeTable.UPDATE_ALL, "DELETE FROM big", "INSERT INTO big SELECT -id, note, amount FROM big")) {
            var unused = measure(statement, WARM_UP_ROWS);
            for (int rows : new int[] {10_000, 100_000}) {
                System.out.printf(
                        "%-10s %s %,7d rows: %s%n", target, statement.substring(0, 6), rows, measure(statement, rows));
            }
        }
    }

    private String measure(String statement, int rows) throws SQLException {
        sandbox.execute("DROP TABLE IF EXISTS big");
        LargeTable.create(sandbox, rows);
        List<String> before = sandbox.rows(LargeTable.DIGEST);
        try (GlobalTransaction transaction = tenon.begin();
                Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            long idleHeap = liveHeap();
            long writing = -System.nanoTime();
            assertThat(update(connection, statement)).isEqualTo(rows);
            writing += System.nanoTime();
            long heap = liveHeap() - idleHeap;
            writing -= System.nanoTime();
            connection.commit();
            long committed = System.nanoTime();
            cluster.rollBack(transaction);
            long undoing = System.nanoTime() - committed;
            assertThat(sandbox.rows(LargeTable.DIGEST)).isEqualTo(before);
            return "write and local commit %,6d ms, undo %,6d ms, heap held before the commit %5.1f MB"
                    .formatted((writing + committed) / 1_000_000, undoing / 1_000_000, heap / 1e6);
        }
    }

    private static long liveHeap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
