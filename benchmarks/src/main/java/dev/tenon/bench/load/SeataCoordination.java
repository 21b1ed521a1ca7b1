package dev.tenon.bench.load;

import dev.tenon.client.Action;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.apache.seata.rm.RMClient;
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

    SeataCoordination() {
        SETTINGS.forEach(System.getProperties()::putIfAbsent);
        System.setProperty("service.default.grouplist", Setting.SEATA_ADDRESS.text());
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
        }
        pools.add(pool);
        return new DataSourceProxy(pool);
    }

    @Override
    public void run(Action<Exception> work) throws Exception {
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

    /** A transaction has one branch in each database. */
    @Override
    public long unfinished() throws SQLException {
        return (undoRecords() + pools.size() - 1) / pools.size();
    }

    /** Rows of the other status are fences, which Seata keeps for days. */
    @Override
    public long undoRecords() throws SQLException {
        return Jdbc.total(pools, "SELECT COUNT(*) FROM undo_log WHERE log_status = 0");
    }
}
