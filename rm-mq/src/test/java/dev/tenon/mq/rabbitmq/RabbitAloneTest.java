package dev.tenon.mq.rabbitmq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Tenon;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import java.io.File;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class RabbitAloneTest {
    @AutoClose
    private final RabbitFixture fixture = new RabbitFixture(RabbitMqServer.shared());

    @Test
    void needsNoOtherBrokersJarAndLetsItsJvmEnd() {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !new File(entry).getName().matches("(rocketmq|kafka)-.*\\.jar"))
                .collect(joining(File.pathSeparator));
        try (ChildProcess service = ChildJvm.plain(Service.class.getName())
                .classPath(classPath)
                .arguments(
                        RabbitFixture.coordinatorAddress(), fixture.broker.address(), fixture.resource, fixture.queue)
                .start("rabbitmq-alone")) {
            assertThat(service.awaitExit()).as(service.output()).isZero();
        }
        assertThat(fixture.take()).containsExactly("committed");
    }

    static final class Service {
        private Service() {}

        /** Takes the coordinator's address, the broker's, a resource name and a queue. */
        public static void main(String[] arguments) throws Exception {
            ConnectionFactory factory = new ConnectionFactory();
            factory.setUri("amqp://" + arguments[1]);
            try (Tenon tenon = Tenon.builder().address(arguments[0]).build();
                    Connection connection = TenonRabbitMQConnection.open(tenon, arguments[2], factory)) {
                Channel channel = connection.createChannel();
                tenon.run(() -> channel.basicPublish("", arguments[3], null, "committed".getBytes(UTF_8)));
                // It waits for the committed message, and is itself dropped by its channel's rollback.
                channel.txSelect();
                channel.basicPublish("", arguments[3], null, null);
                channel.txRollback();
            }
        }
    }
}
