package dev.tenon.system.faults.bank;

import dev.tenon.client.TenonException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** Reads accounts with {@code SELECT ... FOR UPDATE} in global transactions, and journals whose writes it gets. */
final class LockingReader {
    private static final int RANGE = 5;

    private final BankResources resources;
    private final Journal journal;
    private final Set<PlantedBug> bugs;
    private final Map<Account, Long> lastSeen = new HashMap<>();

    LockingReader(BankResources resources, Journal journal, Set<PlantedBug> bugs) {
        this.resources = resources;
        this.journal = journal;
        this.bugs = bugs;
    }

    /** One row by its key or a few by a range, in auto-commit or in a local transaction. */
    void read() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        int count = random.nextInt(3) == 0 ? 1 : RANGE;
        Account first =
                Account.paying(random.nextInt(Account.DATABASES), random.nextInt(Account.PER_ROUTE - count + 1));
        boolean explicit = random.nextBoolean();
        DataSource database =
                bugs.contains(PlantedBug.DIRTY_READ) ? resources.bare(first.database()) : resources.proxied(first);
        try {
            resources.tenon.run(() -> {
                try (Connection connection = database.getConnection()) {
                    connection.setAutoCommit(!explicit);
                    BankSql.lastTransfers(connection, first.id(), count, /* locking= */ true)
                            .forEach((id, transfer) -> note(new Account(first.database(), id), transfer));
                    if (explicit) {
                        connection.commit();
                    }
                }
            });
        } catch (SQLException | TenonException refused) {
            // A read that fails has returned nothing.
        }
    }

    private void note(Account account, Long transfer) {
        if (transfer != BankSql.NO_TRANSFER && !transfer.equals(lastSeen.put(account, transfer))) {
            journal.write(transfer, Journal.Event.READ, account);
        }
    }
}
