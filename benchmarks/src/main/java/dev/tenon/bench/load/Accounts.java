package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** A database of accounts that start empty. */
final class Accounts {
    static final String ADD = "UPDATE account SET balance = balance + ? WHERE id = ?";

    private final int count = Setting.ACCOUNTS.number();
    private final DataSource pool;
    private final DataSource coordinated;

    Accounts(Coordination coordination, String name, Setting url) throws SQLException {
        pool = Jdbc.pool(url);
        Jdbc.update(pool, "CREATE TABLE account (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL)");
        Jdbc.update(
                pool,
                IntStream.range(0, count)
                        .mapToObj(id -> "(" + id + ", 0)")
                        .collect(Collectors.joining(", ", "INSERT INTO account VALUES ", "")));
        coordinated = coordination.wrap(name, pool);
    }

    DataSource database() {
        return coordinated;
    }

    long anyId() {
        return ThreadLocalRandom.current().nextInt(count);
    }

    long total() throws SQLException {
        return Jdbc.number(pool, "SELECT SUM(balance) FROM account");
    }
}
