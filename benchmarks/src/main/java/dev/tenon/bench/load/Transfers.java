package dev.tenon.bench.load;

import dev.tenon.jdbc.TenonDataSource;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** Moves one unit from an account in one database to an account in another. The payer's is written first. */
final class Transfers implements Application {
    private final int rolledBackPercent;
    private final boolean explicit;
    private final boolean bothWays;
    private final boolean spans;
    private final Coordination coordination;
    private final Bank first;
    private final Bank second;

    /** A way to change an account in the current global transaction. */
    interface Teller {
        void add(int id, long amount) throws Exception;
    }

    private record Bank(Accounts accounts, Teller teller, Coordination coordination) {}

    Transfers(Fixture fixture) throws SQLException, IOException {
        rolledBackPercent = fixture.number(Setting.ROLLED_BACK_PERCENT);
        explicit = fixture.has(Setting.EXPLICIT_LOCAL_TRANSACTIONS);
        bothWays = fixture.has(Setting.BOTH_WAYS);
        spans = fixture.has(Setting.SPANNING);
        coordination = Coordination.of(fixture);
        first = bank(fixture, coordination, "first", Setting.FIRST_DATABASE);
        if (fixture.has(Setting.SECOND_SERVICE)) {
            Bank remote = bank(fixture, Coordination.of(fixture), "second", Setting.SECOND_DATABASE);
            HttpTeller teller = new HttpTeller(fixture, coordination, remote.coordination(), remote.teller());
            second = new Bank(remote.accounts(), teller, remote.coordination());
        } else {
            second = bank(fixture, coordination, "second", Setting.SECOND_DATABASE);
        }
    }

    private Bank bank(Fixture fixture, Coordination client, String name, Setting url) throws SQLException {
        Accounts accounts = new Accounts(fixture, client, name, url);
        DataSource database = accounts.database();
        Teller teller = explicit
                ? (id, amount) ->
                        Jdbc.inTransaction(database, connection -> Jdbc.update(connection, Accounts.ADD, amount, id))
                : (id, amount) -> Jdbc.update(database, Accounts.ADD, amount, id);
        return new Bank(accounts, teller, client);
    }

    @Override
    public void transact() throws Exception {
        boolean back = bothWays && ThreadLocalRandom.current().nextBoolean();
        Bank payers = back ? second : first;
        Bank payees = back ? first : second;
        int payer = payers.accounts().anyId();
        int payee = payees.accounts().anyId();
        boolean committed = true;
        if (spans) {
            ((TenonDataSource) payers.accounts().database()).runSpanning(connection -> {
                Jdbc.update(connection, Accounts.ADD, -1, payer);
                payees.teller().add(payee, 1);
            });
        } else {
            committed = coordination.runOrChangeMind(rolledBackPercent, () -> {
                payers.teller().add(payer, -1);
                payees.teller().add(payee, 1);
            });
        }
        if (committed) {
            payers.accounts().committed(payer, -1);
            payees.accounts().committed(payee, 1);
        }
    }

    @Override
    public long unfinished() throws SQLException {
        return Math.max(coordination.unfinished(), second.coordination().unfinished());
    }

    @Override
    public Optional<String> audit() throws SQLException {
        return Stream.of(
                        first.accounts().audit(),
                        second.accounts().audit(),
                        coordination.audit(),
                        second.coordination().audit())
                .flatMap(Optional::stream)
                .findFirst();
    }
}
