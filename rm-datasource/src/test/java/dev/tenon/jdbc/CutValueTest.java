package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.ReadConflictException;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Xid;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Without a strict sql_mode, the server cuts a value to fit, so a write meets another row than the one that it names. */
@ParameterizedClass(name = "{0}")
@MethodSource("targets")
class CutValueTest extends AccountSuite {
    private static final String LENIENT = "SET SESSION sql_mode = ''";
    private static final String TOO_LONG = "INSERT INTO tag VALUES ('abcdef')";

    static List<Target> targets() {
        return Target.onePerEngine().stream().filter(Target::speaksMySql).toList();
    }

    @BeforeEach
    void createTable() throws Exception {
        given("CREATE TABLE tag (name VARCHAR(3) PRIMARY KEY)");
    }

    @Test
    void aDuplicateKeyErrorIsAReadOfTheRowThatTheCutValueMet() throws Exception {
        Actor writer = holding("INSERT INTO tag VALUES ('abc')");

        assertThatThrownBy(() -> tenon.run(() -> {
                    try (Connection connection = source.getConnection()) {
                        execute(connection, LENIENT);
                        assertThatThrownBy(() -> update(connection, TOO_LONG)).hasMessageContaining("Duplicate");
                    }
                    writer.rollBack();
                    autoCommit(ADD_ONE);
                }))
                .hasCauseInstanceOf(ReadConflictException.class);

        assertThat(balances()).containsExactly(10, 10, 10);
    }

    @Test
    void aSpanningInsertKeepsOffTheKeyThatItsValueIsCutTo() throws Exception {
        given("INSERT INTO tag VALUES ('abc')");
        Actor writer = holding("DELETE FROM tag");
        Xid xid = writer.xid();

        assertThatThrownBy(() -> source.runSpanning(connection -> {
                    execute(connection, LENIENT, TOO_LONG);
                    Future<?> unused = writer.start(writer.transaction()::rollback);
                    Cluster.eventually().until(() -> tenon.status(xid).decision() == Decision.ROLLED_BACK);
                }))
                .hasCauseInstanceOf(ReadConflictException.class);

        cluster.awaitDone(xid, Decision.ROLLED_BACK);
        assertThat(sandbox.rows("SELECT name FROM tag")).containsExactly("abc");
    }
}
