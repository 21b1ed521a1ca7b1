package dev.tenon.bench.load;

import dev.tenon.client.Action;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import javax.sql.DataSource;
import org.apache.seata.core.context.GlobalLockConfigHolder;
import org.apache.seata.core.context.RootContext;
import org.apache.seata.core.model.BranchType;
import org.apache.seata.core.model.GlobalLockConfig;
import org.apache.seata.rm.DefaultResourceManager;
import org.apache.seata.rm.RMClient;
import org.apache.seata.rm.datasource.AsyncWorker;
import org.apache.seata.rm.datasource.DataSourceManager;
import org.apache.seata.rm.datasource.DataSourceProxy;
import org.apache.seata.tm.TMClient;
import org.apache.seata.tm.api.GlobalTransaction;
import org.apache.seata.tm.api.GlobalTransactionContext;

/** Seata's AT mode. docs/performance.md gives the reason for each setting. */
final class SeataCoordination implements Coordination {
    private static final String GROUP = "bench";
    private static final Map<String, String> SETTINGS = Map.of(
            "config.type",
            "file",
            "config.file.name",
            "file.conf",
            "registry.type",
            "file",
            "service.vgroupMapping." + GROUP,
            "default",
            "transport.enableRmClientBatchSendRequest",
            "false",
            "client.undo.logSerialization",
            "fastjson2",
            "client.rm.asyncCommitBufferLimit",
            "500");

    private final List<DataSource> pools = new ArrayList<>();
    private final GlobalLockConfig lockRetries = new GlobalLockConfig();

    SeataCoordination(Fixture fixture) {
        // Zero and below stand for Seata's defaults.
        lockRetries.setLockRetryInterval(fixture.number(Setting.LOCK_RETRY_MILLIS));
        lockRetries.setLockRetryTimes(fixture.has(Setting.LOCK_RETRIES) ? fixture.number(Setting.LOCK_RETRIES) : -1);
        if (System.setProperty("service.default.grouplist", fixture.text(Setting.SEATA_ADDRESS)) == null) {
            startClient();
        }
    }

    private static void startClient() {
        SETTINGS.forEach(System.getProperties()::putIfAbsent);
        String application = "bench-" + ProcessHandle.current().pid();
        TMClient.init(application, GROUP);
        RMClient.init(application, GROUP);
    }

    @Override
    public DataSource wrap(String name, DataSource pool) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            boolean postgres = connection.getMetaData().getURL().startsWith("jdbc:postgresql:");
            Jdbc.update(connection, """
                    CREATE TABLE undo_log (%s branch_id BIGINT NOT NULL, xid VARCHAR(128) NOT NULL,
                      context VARCHAR(128) NOT NULL, rollback_info %s NOT NULL, log_status INT NOT NULL,
                      log_created TIMESTAMP(6) NULL, log_modified TIMESTAMP(6) NULL, UNIQUE (xid, branch_id))
                    """.formatted(postgres ? "id SERIAL," : "", postgres ? "BYTEA" : "LONGBLOB"));
            if (!connection.getAutoCommit()) {
                connection.commit();
            }
        }
        pools.add(pool);
        return new DataSourceProxy(pool);
    }

    @Override
    public void run(Action<Exception> work) throws Exception {
        // As @GlobalTransactional does with its lockRetryInterval and lockRetryTimes.
        GlobalLockConfigHolder.setAndReturnPrevious(lockRetries);
        GlobalTransaction transaction = GlobalTransactionContext.createNew();
        transaction.begin();
        try {
            work.run();
        } catch (Exception e) {
            transaction.rollback();
            throw e;
        }
        transaction.commit();
    }

    @Override
    public String xid() {
        return Objects.requireNonNull(RootContext.getXID());
    }

    @Override
    public void join(String xid, Action<Exception> work) throws Exception {
        GlobalLockConfigHolder.setAndReturnPrevious(lockRetries);
        RootContext.bind(xid);
        try {
            work.run();
        } finally {
            RootContext.unbind();
        }
    }

    /** A transaction has one branch in each database. */
    @Override
    public long unfinished() throws SQLException {
        deleteUndoRecordsNow();
        return (undoRecords() + pools.size() - 1) / pools.size();
    }

    /** Seata would wait up to a second for its timer, which a short turn must not be charged with. */
    private static void deleteUndoRecordsNow() {
        try {
            Field worker = DataSourceManager.class.getDeclaredField("asyncWorker");
            Method delete = AsyncWorker.class.getDeclaredMethod("doBranchCommitSafely");
            worker.setAccessible(true);
            delete.setAccessible(true);
            delete.invoke(worker.get(DefaultResourceManager.get().getResourceManager(BranchType.AT)));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This version of Seata deletes undo records in another way.", e);
        }
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return Application.expect("undo records", 0, undoRecords());
    }

    /** Rows of the other status are fences, which Seata keeps for days. */
    private long undoRecords() throws SQLException {
        return Jdbc.total(pools, "SELECT COUNT(*) FROM undo_log WHERE log_status = 0");
    }
}
