package dev.tenon.bench.load;

import dev.tenon.bench.load.Shop.Order;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.HdrHistogram.Recorder;

/** Places orders, each timed and counted when its message is first consumed. */
final class Orders implements Application {
    private final DataSource pool;
    private final AtomicLong lastId = new AtomicLong();
    private final LongAdder placed = new LongAdder();
    private final BitSet consumed = new BitSet();
    private final Recorder latencies;
    private final Shop shop;

    interface Opening {
        Shop open(Fixture fixture, DataSource pool) throws Exception;
    }

    interface Subscription {
        void start(Fixture fixture, Consumer<byte[]> bodies) throws Exception;
    }

    Orders(Fixture fixture, Recorder latencies, Opening opening, Subscription subscription) throws Exception {
        this.latencies = latencies;
        pool = fixture.pool(Setting.FIRST_DATABASE);
        Jdbc.update(pool, "CREATE TABLE orders (id BIGINT PRIMARY KEY, quantity BIGINT NOT NULL)");
        shop = opening.open(fixture, pool);
        subscription.start(fixture, body -> consume(Order.from(body)));
    }

    @Override
    public void transact() throws Exception {
        shop.place(new Order(lastId.incrementAndGet(), System.nanoTime()));
        placed.increment();
    }

    private synchronized void consume(Order order) {
        int id = Math.toIntExact(order.id());
        if (!consumed.get(id)) {
            consumed.set(id);
            latencies.recordValue(System.nanoTime() - order.beganNanos());
        }
    }

    @Override
    public long unfinished() throws SQLException {
        long inShop = shop.unfinished();
        synchronized (this) {
            return Math.max(inShop, placed.sum() - consumed.cardinality());
        }
    }

    @Override
    public synchronized Optional<String> audit() throws SQLException {
        long stored = Jdbc.number(pool, "SELECT COUNT(*) FROM orders");
        long sumOfIds = Jdbc.number(pool, "SELECT SUM(id) FROM orders");
        Optional<String> leftBehind = shop.audit();
        return Application.expect("orders", placed.sum(), stored)
                .or(() -> Application.expect("messages", stored, consumed.cardinality()))
                .or(() -> Application.expect(
                        "as the sum of their ids",
                        sumOfIds,
                        consumed.stream().asLongStream().sum()))
                .or(() -> leftBehind);
    }

    @Override
    public boolean timesItself() {
        return true;
    }
}
