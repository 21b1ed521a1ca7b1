package dev.tenon.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Status;
import dev.tenon.proto.internal.Undo;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Undo records and lock keys outlive the release that wrote them, in both directions. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class StoredRecordTest extends AccountSuite {
    private static final String[] WORK = {
        "UPDATE account SET holder = NULL, balance = 20 WHERE id = 1",
        "DELETE FROM account WHERE id = 2",
        "INSERT INTO account VALUES (4, 'di', 1)"
    };

    /** The samples are never regenerated: a release that cannot undo by them cannot be upgraded to. */
    @Test
    void aRecordOfFormatOneIsUndone() throws Exception {
        assertUndoneBySample(1);
    }

    @Test
    void aRecordOfFormatThreeIsUndone() throws Exception {
        given("DROP TABLE account", ACCOUNTS.get(0).replace(" PRIMARY KEY", ""), ACCOUNTS.get(1));
        assertUndoneBySample(3);
    }

    private void assertUndoneBySample(int format) throws Exception {
        assertUndone(() -> {
            localTransaction(WORK);
            byte[] written = record();
            Undo.Record.Builder sample;
            try (InputStream file =
                    getClass().getResourceAsStream("/undo-records/" + format + "-" + target.engineName() + ".bin")) {
                sample = Undo.Record.parseFrom(file).toBuilder();
            }
            // Each test database has a name of its own.
            String schema = Undo.Record.parseFrom(written).getTables(0).getSchema();
            sample.getTablesBuilderList().forEach(table -> table.setSchema(schema));
            store(sample.build().toByteArray());
        });
    }

    /** The coordinator compares keys as text, so one that is spelled anew misses the locks of an earlier release. */
    @Test
    void lockKeysKeepTheirSpelling() throws Exception {
        String collation = target.speaksMySql() ? " COLLATE utf8mb4_general_ci" : "";
        given("CREATE TABLE t (n INT, word VARCHAR(600)" + collation + ", raw "
                + (target == Target.POSTGRESQL ? "BYTEA" : "VARBINARY(4)")
                + ", amount DECIMAL(6, 2) UNIQUE, born DATE UNIQUE, PRIMARY KEY (n, word, raw))");
        String raw = target == Target.POSTGRESQL ? "decode('00ff', 'hex')" : "X'00ff'";
        assertUndone(() -> {
            autoCommit("INSERT INTO t VALUES (-7, 'A,b', " + raw + ", 1.50, '2024-02-29')," + " (8, REPEAT('x', 600), "
                    + raw + ", NULL, NULL)");
            String locks =
                    String.join("\n", cluster.locksOn(name).stream().sorted().toList()) + "\n";
            try (InputStream file = getClass().getResourceAsStream("/lock-keys/1-" + target.engineName() + ".txt")) {
                assertThat(locks).isEqualTo(new String(file.readAllBytes(), UTF_8));
            }
        });
    }

    @Test
    void aRecordOfALaterFormatIsHandedBackUntouched() throws Exception {
        Actor actor = holding(ADD_ONE);
        byte[] written = record();
        // Format 99, with a field 2 that is no message.
        byte[] later = {0x08, 99, 0x12, 0x01, (byte) 0xff};
        store(later);

        Future<Void> rollback =
                CompletableFuture.runAsync(() -> assertThat(actor).satisfies(Actor::rollBack));
        for (int offers = 0; offers < 2; offers++) {
            tripwire.before("tenon_undo.*FOR UPDATE", () -> {});
            Cluster.eventually().until(() -> !tripwire.isSet());
        }

        assertThat(tenon.status(actor.xid()).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);
        assertThat(balances()).containsExactly(11, 10, 10);
        assertThat(record()).isEqualTo(later);
        store(written);
        Actor.result(rollback);
        assertThat(balances()).containsExactly(10, 10, 10);
    }

    private byte[] record() throws SQLException {
        try (Connection connection = sandbox.database().connect();
                Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery("SELECT record FROM tenon_undo")) {
            assertThat(result.next()).isTrue();
            return result.getBytes(1);
        }
    }

    private void store(byte[] record) throws SQLException {
        try (Connection connection = sandbox.database().connect();
                PreparedStatement update = connection.prepareStatement("UPDATE tenon_undo SET record = ?")) {
            update.setBytes(1, record);
            assertThat(update.executeUpdate()).isEqualTo(1);
        }
    }
}
