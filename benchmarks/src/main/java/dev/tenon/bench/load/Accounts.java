package dev.tenon.bench.load;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** A database of accounts that start empty, and the load's own record of what each should hold. */
final class Accounts {
    static final String ADD = "UPDATE account SET balance = balance + ? WHERE id = ?";

    private static final String EIGHTEEN_MORE_COLUMNS = """
            , iban VARCHAR(34) DEFAULT 'GB29NWBK60161331926819', holder VARCHAR(80) DEFAULT 'Ada Lovelace',
            email VARCHAR(80) DEFAULT 'ada@example.org', phone VARCHAR(20) DEFAULT '+44 20 7946 0000',
            street VARCHAR(80) DEFAULT '12 Market Square', city VARCHAR(40) DEFAULT 'London',
            postcode VARCHAR(10) DEFAULT 'SW1Y 4JH', country CHAR(2) DEFAULT 'GB', currency CHAR(3) DEFAULT 'GBP',
            status VARCHAR(10) DEFAULT 'OPEN', branch INT DEFAULT 7, risk_class INT DEFAULT 2,
            credit_limit BIGINT DEFAULT 5000, interest DECIMAL(5, 2) DEFAULT 1.25, fee DECIMAL(12, 2) DEFAULT 4.5,
            opened DATE DEFAULT '2020-01-01', reviewed TIMESTAMP NULL DEFAULT '2020-01-01 09:30:00',
            remark VARCHAR(200) DEFAULT 'Prefers letters to telephone calls.'
            """;

    private final AtomicLongArray expected;
    private final DataSource pool;
    private final DataSource coordinated;

    Accounts(Fixture fixture, Coordination coordination, String name, Setting url) throws SQLException {
        expected = new AtomicLongArray(fixture.number(Setting.ACCOUNTS));
        pool = fixture.pool(url);
        Jdbc.update(
                pool,
                "CREATE TABLE account (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL"
                        + (fixture.has(Setting.WIDE_ROWS) ? EIGHTEEN_MORE_COLUMNS : "") + ")");
        Jdbc.update(
                pool,
                IntStream.range(0, expected.length())
                        .mapToObj(id -> "(" + id + ", 0)")
                        .collect(Collectors.joining(", ", "INSERT INTO account (id, balance) VALUES ", "")));
        coordinated = coordination.wrap(name, pool);
    }

    DataSource database() {
        return coordinated;
    }

    int anyId() {
        return ThreadLocalRandom.current().nextInt(expected.length());
    }

    void committed(int id, long amount) {
        expected.addAndGet(id, amount);
    }

    /** Account by account, since errors could cancel out in a total. */
    Optional<String> audit() throws SQLException {
        long right = 0;
        try (Connection connection = pool.getConnection();
                PreparedStatement query = connection.prepareStatement("SELECT id, balance FROM account");
                ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                right += expected.get(rows.getInt(1)) == rows.getLong(2) ? 1 : 0;
            }
        }
        return Application.expect("right balances", expected.length(), right);
    }
}
