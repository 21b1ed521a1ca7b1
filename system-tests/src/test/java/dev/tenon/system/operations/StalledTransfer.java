package dev.tenon.system.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.server.cli.Terminal;
import dev.tenon.server.internal.admin.view.TransactionSummary;
import dev.tenon.system.faults.bank.CommitStep;
import dev.tenon.system.faults.bank.CommitStepWatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;

/** An application whose one transaction takes 30 from account 1 in each of two databases, and stops just before the
 * deciding commit. The resources are "first" and "second", and the second decides.
 */
final class StalledTransfer implements AutoCloseable {
    final Tenon tenon;

    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final CompletableFuture<Void> goOn = new CompletableFuture<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private final List<HikariDataSource> pools = new ArrayList<>();
    private final List<TenonDataSource> sources = new ArrayList<>();

    StalledTransfer(String coordinator, String firstUrl, String secondUrl) {
        tenon = Tenon.builder()
                .address(coordinator)
                .holdTime(Duration.ofMinutes(1))
                .build();
        CommitStepWatch watch = new CommitStepWatch((step, database) -> {
            if (step == CommitStep.OTHERS_COMMITTED) {
                stopped.complete(null);
                goOn.join();
            }
        });
        serve("first", watch.pool(firstUrl, 0));
        serve("second", watch.pool(secondUrl, 1));
    }

    static void withdraw(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            statement.executeUpdate("UPDATE account SET balance = balance - 30 WHERE id = 1");
        }
    }

    /** Returns once it has stopped. The xid comes from the coordinator, since asking the transaction would end the hold. */
    Xid start(Terminal terminal, Duration timeout, Action<Exception> sends) throws Exception {
        new Thread(() -> {
                    try {
                        tenon.run(TransactionOptions.defaults().withTimeout(timeout), () -> {
                            for (TenonDataSource source : sources) {
                                withdraw(source);
                            }
                            sends.run();
                        });
                        ended.complete(null);
                    } catch (Exception e) {
                        ended.completeExceptionally(e);
                    }
                })
                .start();
        CompletableFuture.anyOf(stopped, ended).get();
        List<TransactionSummary> delegated = terminal.run("tx list --json --state delegated")
                .json(TransactionSummary.Page.class)
                .transactions();
        assertThat(delegated).hasSize(1);
        return Xid.parse(delegated.get(0).xid());
    }

    /** Lets the commit go on, and waits for it to return. */
    void finish() throws Exception {
        goOn.complete(null);
        ended.get();
    }

    /** Leaves the coordinator and the databases, as if it had died. */
    @Override
    public void close() {
        pools.forEach(HikariDataSource::close);
        tenon.close();
        goOn.complete(null);
    }

    private void serve(String name, HikariDataSource pool) {
        pool.setMaximumPoolSize(4);
        pool.setConnectionTimeout(1000);
        pools.add(pool);
        sources.add(TenonDataSource.wrap(tenon, name, pool));
    }
}
