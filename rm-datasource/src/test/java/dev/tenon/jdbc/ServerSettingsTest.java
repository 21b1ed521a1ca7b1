package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PgBouncer;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Servers, poolers and drivers that are not set up as the other suites' are. */
@Tag("slow")
@ExtendWith(Cluster.Shared.class)
class ServerSettingsTest {
    private static final String SET_NOTE = "UPDATE note SET n = n + 1 WHERE id = 1";

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    private Cluster cluster;

    @BeforeEach
    void takeCluster(Cluster shared) {
        cluster = shared;
    }

    @AfterEach
    void closeOpened() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
    }

    @ParameterizedTest
    @CsvSource({"--log-bin=log --binlog-format=STATEMENT, binlog_format", "--version=8.0.11-TiDB-v8.5.0, TiDB"})
    void aServerOnWhichTheUndoCannotBeTrustedIsRefused(String options, String naming) throws Exception {
        Database database = closeLater(Engine.MARIADB.start(Engine.Durability.OFF, options.split(" ", -1)))
                .createDatabase();
        DataSource source = wrap(database);
        try (GlobalTransaction transaction = cluster.tenon().begin()) {
            assertThatThrownBy(() -> AccountSuite.autoCommit(source, SET_NOTE))
                    .hasMessageContainingAll(naming, Cluster.REFUSAL);
        }
        assertThat(AccountSuite.autoCommit(source, SET_NOTE)).isOne();
    }

    @Test
    void aColumnMayBeAddedWhileTheDriverCachesMetadata() throws Exception {
        Database database = closeLater(Engine.MYSQL.createDatabase());
        DataSource source = wrap(database.with(List.of("cacheResultSetMetadata=true")));
        assertUndone(database, source, SET_NOTE);
        database.execute("ALTER TABLE note ADD more INT DEFAULT 5 AFTER id");
        assertUndone(database, source, SET_NOTE);
        assertUndone(database, source, "DELETE FROM note");
    }

    @Test
    void contendedUpsertsDoNotFailUnderSnapshotIsolation() throws Exception {
        Database database = closeLater(Engine.MARIADB.createDatabase());
        DataSource source = wrap(database.with(List.of("sessionVariables=innodb_snapshot_isolation=ON")));
        List<FutureTask<Object>> writers = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            writers.add(new FutureTask<>(() -> {
                for (int turn = 0; turn < 50; turn++) {
                    cluster.tenon()
                            .run(() -> AccountSuite.autoCommit(
                                    source, "INSERT INTO note VALUES (1, 0) ON DUPLICATE KEY UPDATE n = n + 1"));
                }
                return null;
            }));
        }
        AtomicBoolean over = new AtomicBoolean();
        FutureTask<Integer> outsider = new FutureTask<>(() -> {
            int writes = 0;
            try (Connection connection = database.connect()) {
                while (!over.get()) {
                    writes += AccountSuite.update(connection, SET_NOTE);
                }
            }
            return writes;
        });
        try {
            Stream.concat(writers.stream(), Stream.of(outsider)).forEach(task -> new Thread(task).start());
            for (FutureTask<Object> writer : writers) {
                Actor.result(writer);
            }
        } finally {
            over.set(true);
        }
        long expected = 300L + Actor.result(outsider);
        assertThat(database.number("SELECT n FROM note")).isEqualTo(expected);
    }

    @Test
    void behindPgBouncerOtherClientsKeepTheirIsolationLevel() throws Exception {
        Database database = closeLater(Engine.POSTGRESQL.createDatabase());
        database.execute(
                "ALTER DATABASE " + database.name() + " SET default_transaction_isolation = 'repeatable read'");
        Database pooled = closeLater(new PgBouncer(database, 1)).database();
        TenonDataSource source = wrap(pooled);
        TenonXADataSource xa =
                closeLater(TenonXADataSource.wrap(cluster.tenon(), Cluster.freshName(), closeLater(pooled.pool(3))));
        for (String write : List.of(SET_NOTE, "INSERT INTO note VALUES (2, 2)", "DELETE FROM note")) {
            assertUndone(database, source, write);
        }
        for (DataSource committing : List.of(source, xa)) {
            try (GlobalTransaction transaction = cluster.tenon().begin()) {
                AccountSuite.autoCommit(committing, SET_NOTE);
                cluster.commit(transaction);
            }
        }
        assertThat(database.number("SELECT n FROM note")).isEqualTo(2);
        assertThat(pooled.rows("SHOW transaction_isolation")).containsExactly(List.of("repeatable read"));
        source.close();
        assertThat(pooled.rows("SHOW transaction_isolation")).containsExactly(List.of("repeatable read"));
    }

    @Test
    void aLargeObjectIsWrittenOnlyWhereARollbackTakesItBack() throws Exception {
        Database database = closeLater(Engine.POSTGRESQL.createDatabase());
        TenonDataSource source = wrap(database);
        database.execute(
                "CREATE TABLE file (id INT PRIMARY KEY, body OID)",
                "INSERT INTO file VALUES (1, lo_from_bytea(0, 'old'))");
        String body = "SELECT convert_from(lo_get(body), 'UTF8') FROM file";
        cluster.tenon().run(() -> {
            try (Connection connection = source.getConnection()) {
                connection.setAutoCommit(false);
                ResultSet file = file(connection);
                assertThat(file.getBlob(1).getBytes(1, 3)).asString().isEqualTo("old");
                assertThatThrownBy(() -> file.getBlob(1).setBytes(1, new byte[] {'n'}))
                        .hasMessageContaining("Blob.setBytes");
                assertThatThrownBy(() -> file.getObject(1, Blob.class).setBinaryStream(1))
                        .hasMessageContaining(Cluster.REFUSAL);
                assertThatThrownBy(() -> file.getClob(1).truncate(0)).hasMessageContaining(Cluster.REFUSAL);
                connection.commit();
            }
        });
        assertThat(database.rows(body)).containsExactly(List.of("old"));

        source.runSpanning(connection -> file(connection).getBlob(1).setBytes(1, new byte[] {'n'}));
        assertThat(database.rows(body)).containsExactly(List.of("nld"));
    }

    private static ResultSet file(Connection connection) throws SQLException {
        ResultSet result = connection.createStatement().executeQuery("SELECT body FROM file");
        assertThat(result.next()).isTrue();
        return result;
    }

    private void assertUndone(Database database, DataSource source, String write) throws SQLException {
        List<List<String>> before = database.rows("SELECT * FROM note");
        try (GlobalTransaction transaction = cluster.tenon().begin()) {
            assertThat(AccountSuite.autoCommit(source, write)).isOne();
            cluster.rollBack(transaction);
        }
        assertThat(database.rows("SELECT * FROM note")).isEqualTo(before);
    }

    private TenonDataSource wrap(Database database) {
        database.execute("CREATE TABLE note (id INT PRIMARY KEY, n INT)", "INSERT INTO note VALUES (1, 0)");
        return closeLater(TenonDataSource.wrap(cluster.tenon(), Cluster.freshName(), closeLater(database.pool(8))));
    }

    private <T extends AutoCloseable> T closeLater(T resource) {
        opened.push(resource);
        return resource;
    }
}
