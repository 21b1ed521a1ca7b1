package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.Optional;

/** Four reads and one update by key, each on a freshly borrowed connection, outside any global transaction. */
final class Statements implements Application {
    private static final int READS = 4;

    private final Accounts accounts;

    Statements(Fixture fixture) throws SQLException {
        accounts = new Accounts(fixture, Coordination.of(fixture), "accounts", Setting.FIRST_DATABASE);
    }

    @Override
    public void transact() throws SQLException {
        for (int i = 0; i < READS; i++) {
            Jdbc.number(accounts.database(), "SELECT balance FROM account WHERE id = ?", accounts.anyId());
        }
        int id = accounts.anyId();
        Jdbc.update(accounts.database(), Accounts.ADD, 1, id);
        accounts.committed(id, 1);
    }

    @Override
    public long unfinished() {
        return 0;
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return accounts.audit();
    }
}
