package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.LongStream;

/** Moves one unit between two databases as an ORM's user does: load, change and save, with no locking read. */
final class OrmTransfers implements Application {
    private final int rolledBackPercent;
    private final boolean readsValidated;
    private final LongAdder begun = new LongAdder();
    private final LongAdder failedInConflict = new LongAdder();
    private final LongAdder failedAlone = new LongAdder();
    private final Coordination coordination;
    private final Wallets payers;
    private final Wallets payees;

    OrmTransfers(Fixture fixture) throws SQLException {
        rolledBackPercent = fixture.number(Setting.ROLLED_BACK_PERCENT);
        readsValidated = fixture.has(Setting.READS_VALIDATED);
        coordination = Coordination.of(fixture);
        payers = new Wallets(fixture, coordination, "payers", Setting.FIRST_DATABASE);
        payees = new Wallets(fixture, coordination, "payees", Setting.SECOND_DATABASE);
    }

    @Override
    public void transact() throws Exception {
        begun.increment();
        try (Wallets.Visit payer = payers.visitAny(-1);
                Wallets.Visit payee = payees.visitAny(1)) {
            try {
                if (coordination.runOrChangeMind(rolledBackPercent, () -> {
                    payer.loadChangeAndSave();
                    payee.loadChangeAndSave();
                })) {
                    payer.committed();
                    payee.committed();
                }
            } catch (Exception e) {
                (payer.metAnother() || payee.metAnother() ? failedInConflict : failedAlone).increment();
                throw e;
            }
        }
    }

    @Override
    public long unfinished() throws SQLException {
        return coordination.unfinished();
    }

    /** Only a contender that validates reads has promised the right balances. */
    @Override
    public Optional<String> audit() throws SQLException {
        long wrong =
                readsValidated ? surpluses().filter(surplus -> surplus != 0).count() : 0;
        Optional<String> leftBehind = coordination.audit();
        return Application.expect("wrong balances", 0, wrong).or(() -> leftBehind);
    }

    @Override
    public String findings() {
        return String.format(
                Locale.ROOT,
                "%d units lost and %d invented in %,d transactions; %.3f%% failed in a real conflict, %.3f%% without one",
                -surpluses().filter(surplus -> surplus < 0).sum(),
                surpluses().filter(surplus -> surplus > 0).sum(),
                begun.sum(),
                100.0 * failedInConflict.sum() / begun.sum(),
                100.0 * failedAlone.sum() / begun.sum());
    }

    private LongStream surpluses() {
        return LongStream.concat(payers.surpluses(), payees.surpluses());
    }
}
