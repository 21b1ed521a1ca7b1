package dev.tenon.system.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.mq.rabbitmq.TenonRabbitMQConnection;
import dev.tenon.server.internal.admin.view.AuditView;
import dev.tenon.server.internal.admin.view.Remedy;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An operator finds a lane that is stuck, parks its messages and settles them. */
@Tag("slow")
class StuckMessageTest {
    @Test
    void theCommandLineAndTheConsoleNameAStuckLaneAndParkItsMessages() throws Exception {
        RabbitMqServer broker = RabbitMqServer.shared();
        String exchange = broker.newExchange();
        broker.newQueue(exchange, "full", Map.of("x-max-length", 0, "x-overflow", "reject-publish"));
        String open = broker.newQueue(exchange, "open");
        try (OperatedSystem system = new OperatedSystem(null);
                Connection connection =
                        TenonRabbitMQConnection.open(system.tenon, "events", broker.connectionFactory())) {
            Channel channel = connection.createChannel();
            Xid first = publish(system, channel, exchange, "full");
            Xid second = publish(system, channel, exchange, "full");
            system.awaitPhaseTwo(publish(system, channel, exchange, "open"), Status.PhaseTwo.DONE);
            assertThat(broker.takeBodies(open)).containsExactly("open");
            awaitStuck(system, first);

            assertThat(system.terminal.run("tx show", first).text()).contains(exchange, "full", "tenon tx park");
            assertThat(system.terminal.run("resources").text()).contains("Cannot publish to");
            assertThat(system.terminal.run("tx show", second).text()).contains("An earlier branch", first.toString());
            assertThat(system.terminal.run("tx park", second).failure(1)).contains("no stuck message");

            assertThat(system.terminal.run("tx park --wait 90s", first).text())
                    .contains("--retry, --redirect, --discard");
            system.terminal.run("tx resolve --discard -y --wait 90s", first).text();
            assertThat(system.show(first).audit()).extracting(AuditView::action).containsExactly("discard", "park");

            awaitStuck(system, second);
            try (Browser browser = new Browser()) {
                browser.open(system.node.adminUrl() + "/#/transactions/" + second);
                browser.awaitText("main", "Cannot publish to");
                browser.click("button", "Park");
                browser.confirm();
                browser.awaitText(".conflict", "An operator parked it", "routing key");
            }
        }
    }

    private static Xid publish(OperatedSystem system, Channel channel, String exchange, String key) throws IOException {
        return system.tenon.call(() -> {
            channel.basicPublish(exchange, key, null, key.getBytes(UTF_8));
            return system.tenon.current().orElseThrow();
        });
    }

    private static void awaitStuck(OperatedSystem system, Xid xid) {
        OperatedSystem.eventually()
                .until(() -> system.show(xid).branches().get(0).actions().contains(Remedy.PARK));
    }
}
