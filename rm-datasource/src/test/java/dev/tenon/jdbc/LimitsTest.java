package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A branch up to its limits is undone; a statement that would pass one is refused whole. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class LimitsTest extends AccountSuite {
    @Test
    void aStatementAboveTheRowLimitIsRefusedWhole() throws Exception {
        given(
                "@many",
                "CREATE TABLE child (id INT PRIMARY KEY, parent INT,"
                        + " FOREIGN KEY (parent) REFERENCES account(id) ON DELETE CASCADE)",
                "INSERT INTO child SELECT id, 1 FROM many");
        DataSource limited = closeLater(
                TenonDataSource.builder(tenon, name, pool).maxRowsPerBranch(39).build());

        for (String statement : List.of(
                "UPDATE many SET v = 0",
                "DELETE FROM many",
                "INSERT INTO account SELECT id + 10, 'x', v FROM many",
                "DELETE FROM account WHERE id = 1")) {
            refusedWhole(limited, statement, "maxRowsPerBranch");
        }
        assertUndone(() -> autoCommit(limited, "UPDATE many SET v = 0 WHERE id < 40", "DELETE FROM many WHERE id > 1"));
    }

    @Test
    void theRowLimitCountsTheWholeBranchAndWhatCameBeforeCanStillCommit() throws Exception {
        given("@many");
        DataSource limited = closeLater(
                TenonDataSource.builder(tenon, name, pool).maxRowsPerBranch(30).build());

        assertUndone(() -> {
            try (Connection connection = limited.getConnection()) {
                connection.setAutoCommit(false);
                update(connection, "UPDATE many SET v = 0 WHERE id <= 20");
                assertThatThrownBy(() -> update(connection, "DELETE FROM many WHERE id > 20"))
                        .hasMessageContainingAll("maxRowsPerBranch", "30");
                connection.commit();
            }
            assertThat(sandbox.rows("SELECT COUNT(*), SUM(v) FROM many")).containsExactly("40 110");
        });
    }

    @Test
    void aStatementAboveTheByteLimitIsRefusedWhole() throws Exception {
        given(
                "CREATE TABLE t (id INT PRIMARY KEY, body VARCHAR(9000))",
                "INSERT INTO t VALUES (1, REPEAT('x', 9000)), (2, 'short')");
        DataSource limited = closeLater(TenonDataSource.builder(tenon, name, pool)
                .maxBytesPerBranch(4_000)
                .build());

        refusedWhole(limited, "DELETE FROM t", "maxBytesPerBranch");
        refusedWhole(limited, "UPDATE t SET body = REPEAT('y', 9000) WHERE id = 2", "maxBytesPerBranch");
        refusedWhole(limited, "INSERT INTO t VALUES (3, REPEAT('y', 9000))", "maxBytesPerBranch");
        assertUndone(() -> autoCommit(limited, "DELETE FROM t WHERE id = 2"));
    }

    @Test
    void anUndoRecordLargerThanOneServerPacketIsUndone() throws Exception {
        assumeTrue(target.speaksMySql(), "only MySQL and MariaDB have a small packet limit");
        given(
                "@many",
                "CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMBLOB)",
                "INSERT INTO t SELECT id, REPEAT(RANDOM_BYTES(1000), 500) FROM many");
        String digest = "SELECT id, CRC32(body) FROM t ORDER BY id";
        List<String> before = sandbox.rows(digest);

        Actor actor = holding("DELETE FROM t");
        actor.rollBack();

        assertThat(sandbox.rows(digest)).isEqualTo(before);
    }

    @Test
    @Tag("slow")
    void aBranchAsLargeAsTheDefaultLimitPromisesIsUndone() throws Exception {
        // The largest case runs once; the other products show that their statements are split at all.
        int rows = target == Target.onePerEngine().get(Target.onePerEngine().size() - 1) ? 100_000 : 5_000;
        LargeTable.create(sandbox, rows);
        List<String> before = sandbox.rows(LargeTable.DIGEST);

        Actor actor = holding(LargeTable.UPDATE_ALL);
        assertThat(sandbox.rows(LargeTable.DIGEST)).isNotEqualTo(before);
        actor.rollBack();

        assertThat(sandbox.rows(LargeTable.DIGEST)).isEqualTo(before);
    }

    private void refusedWhole(DataSource limited, String statement, String limit) throws Exception {
        Snapshot before = sandbox.snapshot();
        for (boolean autoCommit : new boolean[] {true, false}) {
            assertCommitted(() -> {
                try (Connection connection = limited.getConnection()) {
                    connection.setAutoCommit(autoCommit);
                    assertThatThrownBy(() -> update(connection, statement), statement)
                            .isInstanceOf(SQLException.class)
                            .hasMessageContainingAll(Cluster.REFUSAL, limit);
                    connection.setAutoCommit(true);
                }
            });
            assertThat(sandbox.snapshot()).as(statement).isEqualTo(before);
        }
    }
}
