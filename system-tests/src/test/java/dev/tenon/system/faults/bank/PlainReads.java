package dev.tenon.system.faults.bank;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Work that relies on plain queries, as an ORM's does. It journals whose writes each transfer has seen. */
final class PlainReads {
    private static final int CONSULTED_ACCOUNTS = 3;

    private record Row(long balance, long turn) {}

    private final BankResources resources;
    private final Journal journal;
    private final Map<Account, Object> monitors = new ConcurrentHashMap<>();

    PlainReads(BankResources resources, Journal journal) {
        this.resources = resources;
        this.journal = journal;
    }

    /** The account's turn is its version column. Returns the new turn. */
    long postVersioned(AccountEntry entry, boolean explicit) throws SQLException {
        return readThenWrite(entry, explicit, " AND turn = ?");
    }

    /** Only this instance writes the account, one thread at a time. So an undone read is the only way to lose money. */
    void postUnversioned(AccountEntry entry, boolean explicit) throws SQLException {
        synchronized (monitors.computeIfAbsent(entry.account(), account -> new Object())) {
            readThenWrite(entry, explicit, "");
        }
    }

    /** Reads a few of the accounts that other transfers debit, and writes nothing. */
    void consult(Transfer transfer) throws SQLException {
        int database = transfer.to().database();
        try (Connection connection = resources.proxied(transfer.to()).getConnection()) {
            for (int i = 0; i < CONSULTED_ACCOUNTS; i++) {
                int number = (int) ((transfer.amount() + i) % Account.PER_ROUTE);
                read(connection, transfer.id(), Account.paying(database, number));
            }
        }
    }

    private long readThenWrite(AccountEntry entry, boolean explicit, String versionCheck) throws SQLException {
        try (Connection connection = resources.proxied(entry.account()).getConnection()) {
            connection.setAutoCommit(!explicit);
            Row row = read(connection, entry.transfer(), entry.account());
            long[] values = {
                row.balance + entry.amount(),
                row.turn + 1,
                entry.transfer(),
                entry.account().id(),
                row.turn
            };
            String save = "UPDATE account SET balance = ?, turn = ?, last_transfer = ? WHERE id = ?" + versionCheck;
            if (BankSql.execute(connection, save, Arrays.copyOf(values, versionCheck.isEmpty() ? 4 : 5)) == 0) {
                throw new SQLException(entry.account() + " is no longer at version " + row.turn);
            }
            BankSql.enter(connection, ThreadLocalRandom.current().nextLong(), entry);
            if (explicit) {
                connection.commit();
            }
            return row.turn + 1;
        }
    }

    private Row read(Connection connection, long reader, Account account) throws SQLException {
        try (PreparedStatement statement =
                connection.prepareStatement("SELECT balance, turn, last_transfer FROM account WHERE id = ?")) {
            statement.setInt(1, account.id());
            try (ResultSet row = statement.executeQuery()) {
                row.next();
                if (row.getLong(3) != BankSql.NO_TRANSFER) {
                    journal.write(reader, Journal.Event.SAW, row.getLong(3));
                }
                return new Row(row.getLong(1), row.getLong(2));
            }
        }
    }
}
