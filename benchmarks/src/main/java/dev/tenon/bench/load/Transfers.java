package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** Moves one unit from an account in one database to an account in another. */
final class Transfers implements Application {
    private final int rolledBackPercent = Setting.ROLLED_BACK_PERCENT.number();
    private final boolean explicit = Setting.EXPLICIT_LOCAL_TRANSACTIONS.isSet();
    private final LongAdder committed = new LongAdder();
    private final Coordination coordination;
    private final Accounts payers;
    private final Accounts payees;

    Transfers(Coordination coordination) throws SQLException {
        this.coordination = coordination;
        payers = new Accounts(coordination, "payers", Setting.FIRST_DATABASE);
        payees = new Accounts(coordination, "payees", Setting.SECOND_DATABASE);
    }

    @Override
    public void transact() throws Exception {
        if (coordination.runOrChangeMind(rolledBackPercent, () -> {
            add(payers, -1);
            add(payees, 1);
        })) {
            committed.increment();
        }
    }

    private void add(Accounts accounts, long amount) throws SQLException {
        long id = accounts.anyId();
        if (explicit) {
            Jdbc.inTransaction(accounts.database(), connection -> Jdbc.update(connection, Accounts.ADD, amount, id));
        } else {
            Jdbc.update(accounts.database(), Accounts.ADD, amount, id);
        }
    }

    @Override
    public long unfinished() throws SQLException {
        return coordination.unfinished();
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return Stream.of(
                        Application.expect("paid", committed.sum(), -payers.total()),
                        Application.expect("received", committed.sum(), payees.total()),
                        Application.expect("undo records", 0, coordination.undoRecords()))
                .flatMap(Optional::stream)
                .findFirst();
    }
}
