package dev.tenon.bench.load;

import dev.tenon.client.Action;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

final class TenonCoordination implements Coordination {
    private final Tenon tenon = Tenon.connect(Setting.TENON_ADDRESS.text());
    private final TransactionOptions options = Setting.DIRTY_READS.isSet()
            ? TransactionOptions.defaults().withDirtyReads()
            : TransactionOptions.defaults();
    private final List<DataSource> pools = new ArrayList<>();

    Tenon tenon() {
        return tenon;
    }

    @Override
    public DataSource wrap(String name, DataSource pool) {
        pools.add(pool);
        return TenonDataSource.wrap(tenon, ownName(name), pool);
    }

    /** Contenders share a coordinator, and each has resources of its own. */
    static String ownName(String resource) {
        return resource + "-" + ProcessHandle.current().pid();
    }

    @Override
    public void run(Action<Exception> work) throws Exception {
        tenon.run(options, work);
    }

    @Override
    public long unfinished() {
        return Client.of(tenon).census().getLiveTransactions();
    }

    @Override
    public long undoRecords() throws SQLException {
        return Jdbc.total(pools, "SELECT COUNT(*) FROM tenon_undo");
    }
}
