package dev.tenon.bench.load;

import dev.tenon.client.Action;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import javax.sql.DataSource;

final class TenonCoordination implements Coordination {
    private final Fixture fixture;
    private final Tenon tenon;
    private final TransactionOptions options;
    private final List<DataSource> pools = new ArrayList<>();

    TenonCoordination(Fixture fixture) {
        this.fixture = fixture;
        tenon = fixture.own(Tenon.connect(fixture.text(Setting.TENON_ADDRESS)));
        options = fixture.has(Setting.DIRTY_READS)
                ? TransactionOptions.defaults().withDirtyReads()
                : TransactionOptions.defaults();
    }

    Tenon tenon() {
        return tenon;
    }

    @Override
    public TenonDataSource wrap(String name, DataSource pool) {
        pools.add(pool);
        return TenonDataSource.wrap(tenon, fixture.ownName(name), pool);
    }

    @Override
    public void run(Action<Exception> work) throws Exception {
        tenon.run(options, work);
    }

    @Override
    public String xid() {
        return tenon.current().orElseThrow().toString();
    }

    @Override
    public void join(String xid, Action<Exception> work) throws Exception {
        tenon.join(Xid.parse(xid), () -> {
            // As the starter's HTTP filter does.
            Objects.requireNonNull(Client.of(tenon).current()).allowHolding();
            work.run();
        });
    }

    @Override
    public long unfinished() {
        return Client.of(tenon).census().getLiveTransactions();
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return Application.expect("undo records and markers", 0, Jdbc.total(pools, "SELECT COUNT(*) FROM tenon_undo"))
                .or(() ->
                        Application.expect("locks", 0, Client.of(tenon).census().getLocks()));
    }
}
