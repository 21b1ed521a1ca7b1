package dev.tenon.tcc;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.Database;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** One instance of a service that freezes money in its try. */
final class Wallet implements AutoCloseable {
    record Payment(int account, long amount) {}

    final Tenon tenon;
    final HikariDataSource pool;
    final TenonTcc tcc;
    final TccAction<Payment> pay;

    Wallet(String coordinator, Database database) {
        tenon = Tenon.connect(coordinator);
        pool = database.pool(8);
        tcc = TenonTcc.open(tenon, database.name(), pool);
        pay = tcc.action("pay", Payment.class)
                .onConfirm(Wallet::take)
                .onCancel(Wallet::release)
                .define();
    }

    static void createTable(Database database) {
        database.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, free BIGINT, frozen BIGINT)",
                "INSERT INTO account VALUES (1, 100, 0), (2, 100, 0)");
    }

    static void freeze(TccBranch branch, Payment payment) throws SQLException {
        add(branch, payment.account(), -payment.amount(), payment.amount());
    }

    static void take(TccBranch branch, Payment payment) throws SQLException {
        add(branch, payment.account(), 0, -payment.amount());
    }

    static void release(TccBranch branch, Payment payment) throws SQLException {
        add(branch, payment.account(), payment.amount(), -payment.amount());
    }

    private static void add(TccBranch branch, int account, long free, long frozen) throws SQLException {
        try (PreparedStatement update = branch.connection()
                .prepareStatement("UPDATE account SET free = free + ?, frozen = frozen + ? WHERE id = ?")) {
            update.setLong(1, free);
            update.setLong(2, frozen);
            update.setInt(3, account);
            update.executeUpdate();
        }
    }

    @Override
    public void close() {
        tenon.close();
        pool.close();
    }
}
