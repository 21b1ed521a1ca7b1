package dev.tenon.bench.load;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** An outbox table, written with the order, that one thread polls and sends in batches. */
final class OutboxShop implements Shop {
    private static final int POLL_MILLIS = 10;
    private static final int BATCH = 500;

    private final DataSource pool;
    private final String topic;
    private final DefaultMQProducer producer;

    /** The relay's own, in auto-commit. */
    private final Connection connection;

    OutboxShop(Fixture fixture, DataSource pool) throws SQLException, MQClientException {
        this.pool = pool;
        topic = fixture.text(Setting.TOPIC);
        producer = Shop.started(fixture, new DefaultMQProducer(fixture.ownName("outbox")));
        connection = fixture.own(DriverManager.getConnection(fixture.text(Setting.FIRST_DATABASE)));
        Jdbc.update(pool, "CREATE TABLE outbox (id BIGINT PRIMARY KEY, began BIGINT NOT NULL)");
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        fixture.own(timer::shutdown);
        Future<?> unused = timer.scheduleWithFixedDelay(this::relay, 0, POLL_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void place(Order order) throws SQLException {
        Jdbc.commitBoth(
                pool,
                Order.INSERT,
                "INSERT INTO outbox (id, began) VALUES (?, ?)",
                order.id(),
                1,
                order.id(),
                order.beganNanos());
    }

    @Override
    public long unfinished() throws SQLException {
        return Jdbc.number(pool, "SELECT COUNT(*) FROM outbox");
    }

    private void relay() {
        try {
            for (List<Order> due = due(); !due.isEmpty(); due = due.size() == BATCH ? due() : List.of()) {
                producer.send(due.stream().map(order -> order.message(topic)).toList());
                String ids =
                        due.stream().map(order -> Long.toString(order.id())).collect(Collectors.joining(","));
                Jdbc.update(connection, "DELETE FROM outbox WHERE id IN (" + ids + ")");
            }
        } catch (Exception e) {
            System.out.println("The outbox will be polled again after " + e);
        }
    }

    private List<Order> due() throws SQLException {
        List<Order> due = new ArrayList<>();
        try (PreparedStatement query =
                        connection.prepareStatement("SELECT id, began FROM outbox ORDER BY id LIMIT " + BATCH);
                ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                due.add(new Order(rows.getLong(1), rows.getLong(2)));
            }
        }
        return due;
    }
}
