package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.proto.internal.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Someone else changes the schema just after Tenon has described it. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.RightsTest#servers")
class LateSchemaChangeTest extends AccountSuite {
    @Test
    void aFunctionThatHasBecomeAWriterIsRefusedAtOnce() throws Exception {
        String reader = target.speaksMySql() ? "RETURN 1" : "LANGUAGE sql AS 'SELECT 1'";
        String writer = target.speaksMySql()
                ? "BEGIN UPDATE account SET balance = 0; RETURN 1; END"
                : "LANGUAGE sql AS 'UPDATE account SET balance = 0; SELECT 1'";
        given("CREATE FUNCTION single() RETURNS INT " + reader, "CREATE VIEW ones AS SELECT 1 AS n");
        assertCommitted(() -> run("SELECT single()", "SELECT * FROM ones"));

        given(
                "DROP FUNCTION single",
                "CREATE FUNCTION single() RETURNS INT " + writer,
                "CREATE OR REPLACE VIEW ones AS SELECT single() AS n");
        assertCommitted(() -> {
            assertThatThrownBy(() -> run("SELECT single()")).hasMessageContaining("`single`");
            assertThatThrownBy(() -> run("SELECT * FROM ones")).hasMessageContaining("through `ones`");
        });
        assertThat(balances()).containsOnly(10);
    }

    @Test
    void aFunctionThatWasMissingIsSeenOnceItIsThere() throws Exception {
        assertCommitted(() -> assertThatThrownBy(() -> run("SELECT single()")).isInstanceOf(SQLException.class));
        given("CREATE FUNCTION single() RETURNS INT "
                + (target.speaksMySql()
                        ? "BEGIN DELETE FROM account; RETURN 1; END"
                        : "LANGUAGE sql AS 'DELETE FROM account; SELECT 1'"));
        assertCommitted(() -> assertThatThrownBy(() -> run("SELECT single()")).hasMessageContaining(Cluster.REFUSAL));
    }

    @Test
    void theUndoOfAWriteThatMissedATriggerParks() throws Exception {
        given("CREATE TABLE audit (id INT)");
        String function =
                "CREATE OR REPLACE FUNCTION audited() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN %s RETURN NEW; END'";
        if (!target.speaksMySql()) {
            given(
                    function.formatted(""),
                    "CREATE TRIGGER audited BEFORE UPDATE ON account FOR EACH ROW EXECUTE FUNCTION audited()");
        }
        assertCommitted(() -> autoCommit(ADD_ONE));
        given(
                target.speaksMySql()
                        ? "CREATE TRIGGER audited AFTER UPDATE ON account FOR EACH ROW INSERT INTO audit VALUES (NEW.id)"
                        : function.formatted("INSERT INTO audit VALUES (NEW.id);"));

        assertRefusedOrParked(ADD_ONE, "`audited`");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            UPDATE | UPDATE account SET balance = balance WHERE id = 1
            INSERT | INSERT IGNORE INTO account VALUES (1, 'x', 1)
            INSERT | INSERT INTO account VALUES (1, 'x', 1) ON DUPLICATE KEY UPDATE balance = 5
            DELETE | REPLACE INTO account VALUES (1, 'x', 1)
            """)
    void aTriggerIsNoticedThoughTheChangesDoNotShowItsEvent(String event, String write) throws Exception {
        assumeTrue(target.speaksMySql());
        given("CREATE TABLE audit (id INT)");
        assertCommitted(() -> autoCommit(ADD_ONE));
        given("CREATE TRIGGER audited BEFORE " + event + " ON account FOR EACH ROW INSERT INTO audit VALUES (1)");

        assertRefusedOrParked(write, "`audited`");
    }

    @Test
    void soIsOneThatFiresForAStatementThatFindsNoRow() throws Exception {
        assumeTrue(target == Target.POSTGRESQL);
        given("@bonus", "@wipe_bonus");
        assertCommitted(() -> autoCommit(ADD_ONE));
        given("CREATE TRIGGER wipe AFTER UPDATE ON account EXECUTE FUNCTION wipe_bonus()");

        assertRefusedOrParked("UPDATE account SET balance = 0 WHERE id = 9", "`wipe`");
    }

    @Test
    void theUndoOfAWriteThatMissedACascadeParks() throws Exception {
        assumeTrue(target.speaksMySql());
        assertCommitted(() -> autoCommit(ADD_ONE));
        given(
                "CREATE TABLE card (id INT PRIMARY KEY, CONSTRAINT holder FOREIGN KEY (id) REFERENCES account (id) ON UPDATE CASCADE)",
                "INSERT INTO card VALUES (1)");

        assertRefusedOrParked("UPDATE account SET id = 7 WHERE id = 1", "`holder`");
    }

    /** A very slow machine may have let the description age out. */
    private void assertRefusedOrParked(String write, String naming) throws Exception {
        Snapshot before = sandbox.snapshot();
        try (GlobalTransaction transaction = tenon.begin()) {
            Throwable refusal = catchThrowable(() -> autoCommit(write));
            if (transaction.rollback().phaseTwo() == Status.PhaseTwo.DONE) {
                assertThat(sandbox.snapshot()).isEqualTo(before);
                return;
            }
            assertThat(refusal).isNull();
            assertThat(cluster.parkings(transaction.xid()).get(0).getReason()).contains(naming, "added or changed");
            cluster.resolve(transaction.xid(), Wire.Resolution.Action.FORCE_RESTORE);
            cluster.awaitDone(transaction.xid(), Status.Decision.ROLLED_BACK);
        }
    }

    private void run(String... statements) throws SQLException {
        try (Connection connection = source.getConnection()) {
            execute(connection, statements);
        }
    }
}
