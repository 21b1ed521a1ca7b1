package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;

/** Four reads and one update by key, each on a freshly borrowed connection, outside any global transaction. */
final class Statements implements Application {
    private static final int READS = 4;

    private final LongAdder updates = new LongAdder();
    private final Accounts accounts;

    Statements(Coordination coordination) throws SQLException {
        accounts = new Accounts(coordination, "accounts", Setting.FIRST_DATABASE);
    }

    @Override
    public void transact() throws SQLException {
        for (int i = 0; i < READS; i++) {
            Jdbc.number(accounts.database(), "SELECT balance FROM account WHERE id = ?", accounts.anyId());
        }
        Jdbc.update(accounts.database(), Accounts.ADD, 1, accounts.anyId());
        updates.increment();
    }

    @Override
    public long unfinished() {
        return 0;
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return Application.expect("added", updates.sum(), accounts.total());
    }
}
