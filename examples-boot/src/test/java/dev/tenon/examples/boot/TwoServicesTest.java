package dev.tenon.examples.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.examples.boot.orders.OrdersApplication;
import dev.tenon.examples.boot.stock.StockApplication;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

class TwoServicesTest {
    private static final ConditionFactory PATIENTLY = await().atMost(Duration.ofMinutes(1));
    private static final String TOPIC = "order-placed";

    private static InProcessCoordinator coordinator;
    private static Database ordersDb;
    private static Database stockDb;
    private static Relay toStock;
    private static ConfigurableApplicationContext stock;
    private static ConfigurableApplicationContext orders;

    @BeforeAll
    static void start() {
        coordinator = InProcessCoordinator.start();
        ordersDb = Engine.MARIADB.createDatabase();
        stockDb = Engine.MARIADB.createDatabase();
        RocketMqServer.shared().admin().createTopic(TOPIC, 1);
        int stockPort = Ports.free();
        toStock = Relay.to(stockPort);
        stock = StockApplication.start(
                "--server.port=" + stockPort,
                "--tenon.address=" + coordinator.address(),
                "--spring.datasource.url=" + stockDb.url());
        orders = startOrders("60s");
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable part : new AutoCloseable[] {orders, stock, toStock, ordersDb, stockDb, coordinator}) {
            if (part != null) {
                part.close();
            }
        }
    }

    @BeforeEach
    void restock() {
        stockDb.execute("UPDATE stock SET quantity = 10");
    }

    @Test
    void anOrderIsStoredReservedAndAnnounced() {
        assertThat(place(orders, 1, 3).join()).isEqualTo(201);

        assertThat(isStored(1)).isTrue();
        assertThat(inStock()).isEqualTo(7);
        PATIENTLY.untilAsserted(
                () -> assertThat(RocketMqServer.shared().deliveredBodies(TOPIC)).containsOnlyOnce("1"));
    }

    @Test
    void aFailureDownstreamLeavesNoOrderAndNoMessage() {
        assertThat(place(orders, 2, 11).join()).isEqualTo(409);

        assertNoTraceOf(2);
    }

    @Test
    void aTimeoutUndoesBothServicesWhileTheCallerStillWaits() {
        try (ConfigurableApplicationContext hasty = startOrders("8s")) {
            // The first request of a new service is slow, and must not be what uses up the timeout.
            place(hasty, 3, 11).join();
            toStock.hold(Relay.Direction.TO_CLIENT);
            CompletableFuture<Integer> status = place(hasty, 4, 3);
            try {
                PATIENTLY.until(() -> isStored(4) && inStock() == 7);
                PATIENTLY.until(() -> !isStored(4) && inStock() == 10);
            } finally {
                toStock.pass(Relay.Direction.TO_CLIENT);
            }

            assertThat(status.join()).isEqualTo(503);
            assertNoTraceOf(4);
        }
    }

    private static ConfigurableApplicationContext startOrders(String timeout) {
        return OrdersApplication.start(
                "--server.port=0",
                "--tenon.address=" + coordinator.address(),
                "--spring.datasource.url=" + ordersDb.url(),
                "--rocketmq.name-server=" + RocketMqServer.shared().nameServerAddress(),
                "--rocketmq.producer.send-message-timeout=30000",
                "--stock.url=http://" + toStock.address(),
                "--orders.timeout=" + timeout);
    }

    private static CompletableFuture<Integer> place(ConfigurableApplicationContext service, long id, int quantity) {
        URI uri = URI.create("http://127.0.0.1:" + service.getEnvironment().getProperty("local.server.port")
                + "/orders/" + id + "?sku=chisel&quantity=" + quantity);
        return HttpClient.newHttpClient()
                .sendAsync(
                        HttpRequest.newBuilder(uri)
                                .PUT(HttpRequest.BodyPublishers.noBody())
                                .build(),
                        HttpResponse.BodyHandlers.discarding())
                .thenApply(HttpResponse::statusCode);
    }

    private static void assertNoTraceOf(long id) {
        PATIENTLY.until(() -> Client.of(orders.getBean(Tenon.class)).census().getLiveTransactions() == 0);
        assertThat(isStored(id)).isFalse();
        assertThat(inStock()).isEqualTo(10);
        assertThat(RocketMqServer.shared().deliveredBodies(TOPIC)).doesNotContain(Long.toString(id));
    }

    private static boolean isStored(long id) {
        return ordersDb.number("SELECT COUNT(*) FROM orders WHERE id = " + id) == 1;
    }

    private static long inStock() {
        return stockDb.number("SELECT quantity FROM stock");
    }
}
