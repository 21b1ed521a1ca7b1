package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.BankSql;
import dev.tenon.system.faults.bank.Transfer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Random;

/** Pays money in with a bare driver, as a writer that knows nothing of Tenon does. */
final class Depositor {
    /** Far more than all transfers move, so that a balance shows how many deposits it holds. */
    static final long AMOUNT = 1_000_000_000_000L;

    static final Duration INTERVAL = Duration.ofSeconds(3);

    private static final Duration AIMING = Duration.ofSeconds(2);
    private static final int POLL_MILLIS = 20;

    private final Deployment deployment;
    private final Random random;

    Depositor(Deployment deployment) {
        this.deployment = deployment;
        random = new Random(deployment.seed);
    }

    /** One deposit goes to any account, and one on top of a write that is about to be rolled back. */
    void deposit() throws SQLException {
        int database = random.nextInt(Account.DATABASES);
        try (Connection connection = deployment.stores.get(database).database().connect()) {
            connection.setAutoCommit(false);
            Account any = Account.paying(database, random.nextInt(Account.PER_ROUTE));
            depositOnTop(connection, any.id(), lastTransfers(connection).get(any.id()));
            Instant giveUp = Instant.now().plus(AIMING);
            boolean timeLeft = true;
            while (timeLeft && !depositOnAbandoned(connection)) {
                timeLeft = FaultScheduler.pause(POLL_MILLIS, giveUp);
            }
        }
    }

    private boolean depositOnAbandoned(Connection connection) throws SQLException {
        for (Map.Entry<Integer, Long> last : lastTransfers(connection).entrySet()) {
            if (last.getValue() != BankSql.NO_TRANSFER
                    && Transfer.of(deployment.seed, last.getValue()).abandoned()
                    && depositOnTop(connection, last.getKey(), last.getValue())) {
                return true;
            }
        }
        return false;
    }

    /** The deposit and its record are one local transaction, so it does not matter if the commit's answer is lost. */
    private static boolean depositOnTop(Connection connection, int account, long transfer) throws SQLException {
        String pay = "UPDATE account SET balance = balance + ? WHERE id = ? AND last_transfer = ?";
        boolean paid = BankSql.execute(connection, pay, AMOUNT, account, transfer) == 1;
        if (paid) {
            BankSql.execute(connection, "INSERT INTO deposit (account, amount) VALUES (?, ?)", account, AMOUNT);
        }
        connection.commit();
        return paid;
    }

    private static Map<Integer, Long> lastTransfers(Connection connection) throws SQLException {
        Map<Integer, Long> transfers = BankSql.lastTransfers(connection, 0, Account.PER_ROUTE, /* locking= */ false);
        connection.commit();
        return transfers;
    }
}
