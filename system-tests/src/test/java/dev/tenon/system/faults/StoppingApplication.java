package dev.tenon.system.faults;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConnectionFactory;
import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Action;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.rabbitmq.TenonRabbitMQConnection;
import dev.tenon.system.faults.bank.BankSql;
import dev.tenon.system.faults.bank.CommitStep;
import dev.tenon.system.faults.bank.CommitStepWatch;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;

/**
 * Runs one transaction of each {@link Kind} side by side, and stops them at a step of their commits. Each puts a number in a
 * table of its own in two databases, and in a message. A line of input is a step and a number, or {@link #GO_ON}.
 */
final class StoppingApplication {
    static final String READY = "It serves its resources";
    static final String GO_ON = "GO_ON";

    /** Tenon ends a hold if the pool may be short, so it is first shown that there are this many. */
    private static final int PROVEN_CONNECTIONS = 8;

    enum Kind {
        HELD_ON_MARIADB(false, 0),
        HELD_ON_POSTGRESQL(false, 1),
        SPANNING_ON_MARIADB(true, 0),
        SPANNING_ON_POSTGRESQL(true, 1);

        final boolean spans;
        final int decidingDatabase;

        Kind(boolean spans, int decidingDatabase) {
            this.spans = spans;
            this.decidingDatabase = decidingDatabase;
        }

        String table() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final CommitStepWatch watch = new CommitStepWatch((step, database) -> reached(step));

    private final List<TenonDataSource> databases = new ArrayList<>();
    private final Tenon tenon;
    private final com.rabbitmq.client.Connection broker;
    private final String exchange;
    private volatile CommitStep stop;
    private volatile CompletableFuture<Void> goOn = new CompletableFuture<>();

    private StoppingApplication(String coordinator, String rabbitMq, String exchange, List<String> urls)
            throws Exception {
        this.exchange = exchange;
        tenon = Tenon.builder()
                .address(coordinator)
                .holdTime(Duration.ofMinutes(1))
                .defaultTimeout(Duration.ofMinutes(5))
                .build();
        for (String url : urls) {
            HikariDataSource pool = watch.pool(url, databases.size());
            pool.setMinimumIdle(0);
            pool.setMaximumPoolSize(2 * PROVEN_CONNECTIONS);
            databases.add(TenonDataSource.wrap(tenon, "database-" + databases.size(), pool));
            borrow(databases.get(databases.size() - 1), PROVEN_CONNECTIONS);
        }
        broker = TenonRabbitMQConnection.open(
                tenon, "events", new ConnectionFactory(), List.of(Address.parseAddress(rabbitMq)));
    }

    /** The arguments are the coordinator, the broker, the exchange, MariaDB's URL and PostgreSQL's. */
    public static void main(String[] arguments) throws Exception {
        StoppingApplication application =
                new StoppingApplication(arguments[0], arguments[1], arguments[2], List.of(arguments[3], arguments[4]));
        System.out.println(READY);
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = orders.readLine()) != null; ) {
            application.obey(line.split(" ", -1));
        }
    }

    /** The transaction's business key, its message, and the start of each line about it. */
    static String name(Kind kind, int number) {
        return kind + "-" + number;
    }

    private void obey(String[] words) {
        goOn.complete(null);
        if (words[0].equals(GO_ON)) {
            return;
        }
        goOn = new CompletableFuture<>();
        stop = CommitStep.valueOf(words[0]);
        int number = Integer.parseInt(words[1]);
        for (Kind kind : Kind.values()) {
            new Thread(() -> report(kind, number), name(kind, number)).start();
        }
    }

    private void report(Kind kind, int number) {
        String told = "committed";
        try {
            run(kind, number);
        } catch (Exception e) {
            e.printStackTrace();
            told = e.getClass().getSimpleName();
        }
        watch.ended();
        System.out.println(name(kind, number) + " was told " + told);
    }

    private void run(Kind kind, int number) throws Exception {
        TransactionOptions options = TransactionOptions.defaults().withBusinessKey(name(kind, number));
        TenonDataSource deciding = databases.get(kind.decidingDatabase);
        String insert = "INSERT INTO " + kind.table() + " VALUES (" + number + ")";
        Channel channel = broker.createChannel();
        Action<Exception> theRest = () -> {
            channel.basicPublish(exchange, "key", null, name(kind, number).getBytes(StandardCharsets.UTF_8));
            execute(databases.get(1 - kind.decidingDatabase), insert);
        };
        if (kind.spans) {
            deciding.runSpanning(options, connection -> {
                BankSql.execute(connection, insert);
                theRest.run();
            });
        } else {
            tenon.run(options, () -> {
                theRest.run();
                execute(deciding, insert);
            });
        }
    }

    private static void borrow(DataSource database, int connections) throws SQLException {
        if (connections > 0) {
            try (Connection connection = database.getConnection()) {
                connection.isValid(0);
                borrow(database, connections - 1);
            }
        }
    }

    private static void execute(DataSource database, String sql) throws SQLException {
        try (Connection connection = database.getConnection()) {
            BankSql.execute(connection, sql);
        }
    }

    private void reached(CommitStep step) {
        if (step == stop) {
            CompletableFuture<Void> signal = goOn;
            System.out.println(Thread.currentThread().getName() + " has stopped");
            signal.join();
        }
    }
}
