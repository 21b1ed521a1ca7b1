package dev.tenon.jdbc.internal.undo.restore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class UndoLogTest {
    @ParameterizedTest
    @EnumSource(names = {"MARIADB", "MYSQL", "POSTGRESQL"})
    void aRemovalWaitsForARecordWhoseLocalCommitIsOnItsWay(Engine engine) throws Exception {
        try (Database database = engine.createDatabase();
                Connection writer = database.connect();
                Connection remover = database.connect()) {
            SqlRunner writes = new SqlRunner(writer);
            DatabaseType type = DatabaseType.of(writer);
            UndoLog log =
                    new UndoLog(Dialects.undo(type, writes), engine == Engine.POSTGRESQL ? "public" : database.name());
            log.createIfMissing(writes, type.tables());
            // Its two parts must not make up for the missing record.
            log.insert(writes, "long", 1, ByteString.copyFrom(new byte[600_000]));
            writer.setAutoCommit(false);
            log.insert(writes, "slow", 2, ByteString.copyFromUtf8("record"));

            remover.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            remover.setAutoCommit(false);
            FutureTask<Void> removal = new FutureTask<>(() -> {
                log.remove(new SqlRunner(remover), List.of(1L, 2L));
                remover.commit();
                return null;
            });
            new Thread(removal).start();
            String waits = engine == Engine.POSTGRESQL
                    ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
                    : "SHOW GLOBAL STATUS WHERE Variable_name = 'Innodb_row_lock_current_waits' AND Value > 0";
            await().until(() -> removal.isDone() || !database.rows(waits).isEmpty());
            writer.commit();
            removal.get();

            assertThat(database.number("SELECT COUNT(*) FROM tenon_undo")).isZero();
        }
    }
}
