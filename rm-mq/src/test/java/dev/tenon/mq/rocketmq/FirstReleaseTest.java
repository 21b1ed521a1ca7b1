package dev.tenon.mq.rocketmq;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An upgrade: the first release's jars, which commit half messages, serve the same resource as this code. */
@Tag("slow")
class FirstReleaseTest {
    @ParameterizedTest
    @EnumSource(PrepareMode.class)
    void halfMessagesThatTheFirstReleaseLeftPendingAreDeliveredOnce(PrepareMode mode) throws Exception {
        try (RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5), mode)) {
            String[] sent;
            try (ChildProcess old = startOld(fixture, "send")) {
                sent = old.awaitLine("committed ").split(" ");
            }
            assertThat(fixture.broker.admin().read(TopicValidator.RMQ_SYS_TRANS_HALF_TOPIC, 0))
                    .extracting(MessageExt::getMsgId)
                    .contains(sent[2], sent[3]);
            assertThat(fixture.delivered()).isEmpty();

            fixture.producer();
            fixture.awaitPhaseTwo(Xid.parse(sent[1]), Status.PhaseTwo.DONE);

            assertThat(fixture.broker.delivered(fixture.topic))
                    .extracting(MessageExt::getMsgId)
                    .containsExactlyInAnyOrder(sent[2], sent[3]);
        }
    }

    @ParameterizedTest
    @EnumSource(PrepareMode.class)
    void theFirstReleasePublishesTheCopyOfANewMessageAndCommitsNoHalf(PrepareMode mode) throws Exception {
        try (RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5), mode)) {
            DefaultMQProducer producer = fixture.producer();
            Xid xid = fixture.decide(fixture.tenon, () -> {
                producer.send(fixture.message("anywhere"));
                producer.send(fixture.message("chosen"), fixture.queue(2));
                producer.shutdown();
            });

            try (ChildProcess old = startOld(fixture, "serve")) {
                fixture.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
            }

            assertThat(fixture.delivered()).containsExactlyInAnyOrder("anywhere", "chosen");
            assertThat(fixture.broker.delivered(fixture.topic))
                    .extracting(message -> message.getProperty("TRAN_MSG"))
                    .containsOnlyNulls();
        }
    }

    private static ChildProcess startOld(RocketMqFixture fixture, String task) {
        Path jars = Directories.repository().resolve("system-tests/releases/9a8e532/jars");
        String release = Stream.of("proto", "tm-client", "rm-mq")
                .map(module -> jars.resolve("tenon-" + module + ".jar") + File.pathSeparator)
                .collect(joining());
        return ChildJvm.of(OldService.class)
                .classPath(release + System.getProperty("java.class.path"))
                .arguments(
                        SharedServers.COORDINATOR.address(),
                        fixture.broker.nameServerAddress(),
                        fixture.resource,
                        fixture.topic,
                        task)
                .start("first-release");
    }

    static final class OldService {
        private OldService() {}

        public static void main(String[] args) throws Exception {
            Tenon tenon = Tenon.builder()
                    .address(args[0])
                    .reconnectWait(Duration.ofMinutes(1))
                    .build();
            DefaultMQProducer producer = new TenonRocketMQProducer(tenon, args[2], args[2]);
            producer.setNamesrvAddr(args[1]);
            producer.setSendMsgTimeout(60_000);
            producer.start();
            if (args[4].equals("send")) {
                System.out.println(tenon.call(() -> {
                    Message message = new Message(args[3], new byte[1]);
                    String anywhere = producer.send(message).getMsgId();
                    String chosen = producer.send(message, new MessageQueue(args[3], RocketMqServer.BROKER_NAME, 2))
                            .getMsgId();
                    producer.shutdown();
                    return "committed " + tenon.current().orElseThrow() + " " + anywhere + " " + chosen;
                }));
            }
            Thread.currentThread().join();
        }
    }
}
