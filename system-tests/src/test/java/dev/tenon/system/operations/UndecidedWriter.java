package dev.tenon.system.operations;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;

/** An application that makes the same writes in several databases, and leaves its transactions undecided. */
final class UndecidedWriter implements AutoCloseable {
    private final Tenon tenon;
    private final List<HikariDataSource> pools = new ArrayList<>();
    private final List<TenonDataSource> undoLogs = new ArrayList<>();
    private final List<TenonXADataSource> xas = new ArrayList<>();

    /** Each database is resource "undo-ENGINE" and, except for H2, "xa-ENGINE". */
    UndecidedWriter(String coordinator, List<Database> databases) {
        tenon = Tenon.builder().address(coordinator).build();
        for (Database database : databases) {
            String engine = database.engine().name().toLowerCase(Locale.ROOT);
            undoLogs.add(TenonDataSource.wrap(tenon, "undo-" + engine, pool(database)));
            if (database.engine() != Engine.H2) {
                xas.add(TenonXADataSource.wrap(tenon, "xa-" + engine, pool(database)));
            }
        }
    }

    /** On a thread of its own, so that the caller stays outside it. */
    Xid begin(Duration timeout) {
        return CompletableFuture.supplyAsync(
                        () -> tenon.begin(TransactionOptions.defaults().withTimeout(timeout))
                                .xid(),
                        task -> new Thread(task).start())
                .join();
    }

    /** Each statement is a branch with an undo record. */
    Xid write(Xid xid, String... statements) throws SQLException {
        return join(xid, undoLogs, statements);
    }

    /** Leaves a prepared XA branch. */
    Xid prepare(Xid xid, String statement) throws SQLException {
        return join(xid, xas, statement);
    }

    @Override
    public void close() {
        undoLogs.forEach(TenonDataSource::close);
        xas.forEach(TenonXADataSource::close);
        tenon.close();
        pools.forEach(HikariDataSource::close);
    }

    private Xid join(Xid xid, List<? extends DataSource> sources, String... statements) throws SQLException {
        tenon.join(xid, () -> {
            for (DataSource source : sources) {
                try (Connection connection = source.getConnection();
                        Statement statement = connection.createStatement()) {
                    for (String sql : statements) {
                        statement.executeUpdate(sql);
                    }
                }
            }
        });
        return xid;
    }

    private HikariDataSource pool(Database database) {
        HikariDataSource pool = database.pool(3);
        pools.add(pool);
        return pool;
    }
}
