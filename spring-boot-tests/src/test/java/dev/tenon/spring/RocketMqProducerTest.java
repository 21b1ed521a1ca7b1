package dev.tenon.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.ServerClassPath;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.File;
import java.util.stream.Stream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** An application with a producer bean, its own version of the client, and no rocketmq-spring. */
@Tag("slow")
class RocketMqProducerTest {
    @ParameterizedTest
    @CsvSource({"4.9, true", "5.1, false"})
    void theBeansSendsFollowTheTransaction(String version, boolean prepareOnBroker) {
        RocketMqServer broker = RocketMqServer.shared();
        String topic = broker.newTopic("bean");
        String others = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !new File(entry).getName().contains("rocketmq"))
                .collect(joining(File.pathSeparator));

        try (ChildProcess service = ChildJvm.of(Service.class)
                .classPath(others + File.pathSeparator + ServerClassPath.of("rocketmq-client-" + version))
                .property("rocketmq.client.logUseSlf4j", true)
                .arguments(broker.nameServerAddress(), topic, Boolean.toString(prepareOnBroker))
                .start("rocketmq-bean")) {
            assertThat(service.awaitLine("outcome: ")).isEqualTo("outcome: half message " + prepareOnBroker);
        }

        assertThat(broker.deliveredBodies(topic)).containsExactly("committed", "plain");
    }

    static final class Service {
        static class Beans {
            @Bean(initMethod = "start", destroyMethod = "shutdown")
            DefaultMQProducer events(Environment settings) {
                DefaultMQProducer producer = new DefaultMQProducer("bean");
                producer.setNamesrvAddr(settings.getProperty("events.name-server"));
                producer.setSendMsgTimeout(30_000);
                return producer;
            }
        }

        private Service() {}

        /** Takes the name server, the topic, and whether to prepare on the broker. */
        public static void main(String[] arguments) {
            String topic = arguments[1];
            MessageQueue queue = new MessageQueue(topic, RocketMqServer.BROKER_NAME, 1);
            try {
                TestApplication app = TestApplication.start(
                        Beans.class,
                        "events.name-server=" + arguments[0],
                        "tenon.rocketmq.prepare-on-broker=" + arguments[2]);
                DefaultMQProducer producer = app.bean(DefaultMQProducer.class);
                try (GlobalTransaction rolledBack = app.tenon().begin()) {
                    producer.send(new Message(topic, "rolled back".getBytes(UTF_8)), queue);
                }
                SendResult sent =
                        app.tenon().call(() -> producer.send(new Message(topic, "committed".getBytes(UTF_8)), queue));
                producer.send(new Message(topic, "plain".getBytes(UTF_8)), queue);
                System.out.println("outcome: half message " + (sent.getOffsetMsgId() != null));
            } catch (Exception | LinkageError e) {
                e.printStackTrace();
                System.out.println("outcome: " + e);
            }
        }
    }
}
