package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Finds the stock producer's methods by reflection, so that one which a newer client adds is tested too. */
@ParameterizedClass
@CsvSource({"V5_5, IN_COORDINATOR", "V4_9, ON_BROKER"})
class SendMethodsTest {
    private static final int CHOSEN_QUEUE = 2;
    private static final RequestRecorder REQUESTS = new RequestRecorder();

    private static RocketMqFixture fixture;
    private static DefaultMQProducer producer;

    @Parameter(0)
    Version version;

    @Parameter(1)
    PrepareMode mode;

    @BeforeParameterizedClassInvocation
    static void start(Version version, PrepareMode mode) throws Exception {
        fixture = new RocketMqFixture(SharedServers.broker(version), mode);
        producer = fixture.producer(fixture.tenon, REQUESTS);
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    static void stop() {
        fixture.close();
    }

    static Stream<Method> writingMethods() {
        return Arrays.stream(DefaultMQProducer.class.getMethods())
                .filter(method -> method.getName().matches("(send|request|recall).*")
                        || Arrays.stream(method.getGenericParameterTypes())
                                .anyMatch(type -> type.getTypeName().matches(".*\\.Message(Batch|Ext)?\\b.*")))
                .sorted(Comparator.comparing(Method::toString));
    }

    static Stream<Method> sendMethods() {
        return writingMethods().filter(method -> method.getName().matches("send(?!MessageInTransaction).*"));
    }

    static Stream<Method> refusedMethods() {
        List<Method> sends = sendMethods().toList();
        return writingMethods().filter(method -> !sends.contains(method));
    }

    @Test
    void everyMethodThatTakesAMessageIsOverridden() throws Exception {
        assertThat(writingMethods()).hasSizeGreaterThan(30);
        for (Method method : writingMethods().toList()) {
            assertThat(TenonRocketMQProducer.class
                            .getMethod(method.getName(), method.getParameterTypes())
                            .getDeclaringClass())
                    .as("%s would escape the global transaction", method)
                    .isEqualTo(TenonRocketMQProducer.class);
        }
    }

    @ParameterizedTest
    @MethodSource("sendMethods")
    void followsTheTransactionInsideOneAndSendsAtOnceOutside(Method method) throws Exception {
        String topic = fixture.broker.newTopic("methods");
        try (GlobalTransaction transaction = fixture.tenon.begin()) {
            call(method, topic, "rolled back");
            assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
        }
        fixture.commit(() -> {
            call(method, topic, "committed");
            assertThat(fixture.broker.delivered(topic)).isEmpty();
        });
        assertThat(fixture.broker.deliveredBodies(topic)).isEqualTo(bodies(method, "committed"));

        call(method, topic, "outside");

        List<String> all = new ArrayList<>(bodies(method, "committed"));
        all.addAll(bodies(method, "outside"));
        eventually().until(() -> fixture.broker.deliveredBodies(topic), all::equals);
        if (takes(method, MessageQueue.class) || takes(method, MessageQueueSelector.class)) {
            assertThat(fixture.broker.delivered(topic))
                    .extracting(MessageExt::getQueueId)
                    .containsOnly(CHOSEN_QUEUE);
        }
    }

    @ParameterizedTest
    @MethodSource("refusedMethods")
    void isRefusedInsideATransactionWhichGoesOn(Method method) throws Exception {
        String topic = fixture.broker.newTopic("refused");
        fixture.commit(() -> {
            assertThatThrownBy(() -> call(method, topic, "refused"))
                    .cause()
                    .isInstanceOf(MQClientException.class)
                    .hasMessageContaining("Inside a global transaction");
            producer.send(new Message(topic, "sent".getBytes(UTF_8)));
        });
        assertThat(fixture.broker.deliveredBodies(topic)).containsExactly("sent");
    }

    @Test
    void noPlainSendToAChosenQueueOvertakesACommittedMessage() throws Exception {
        String topic = fixture.broker.newTopic("held");
        List<Method> ordered = writingMethods()
                .filter(method -> takes(method, MessageQueue.class) || takes(method, MessageQueueSelector.class))
                .toList();
        assertThat(ordered).hasSizeGreaterThan(15);
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        REQUESTS.beforePublication(() -> {
            held.complete(true);
            released.join();
        });
        MessageQueue queue = new MessageQueue(topic, RocketMqServer.BROKER_NAME, CHOSEN_QUEUE);
        try {
            fixture.tenon.run(() -> producer.send(new Message(topic, "committed".getBytes(UTF_8)), queue));
            held.get(60, TimeUnit.SECONDS);
            producer.setSendMsgTimeout(20);
            for (Method method : ordered) {
                assertThatThrownBy(() -> call(method, topic, "too early"), "%s", method)
                        .cause()
                        .isInstanceOf(RemotingTooMuchRequestException.class)
                        .hasMessageContaining("could overtake");
            }
        } finally {
            producer.setSendMsgTimeout(30_000);
            released.complete(true);
        }

        producer.send(new Message(topic, "plain".getBytes(UTF_8)), queue);

        assertThat(fixture.broker.deliveredBodies(topic)).containsExactly("committed", "plain");
    }

    private static void call(Method method, String topic, String body) throws Exception {
        List<Message> messages = bodies(method, body).stream()
                .map(text -> new Message(topic, text.getBytes(UTF_8)))
                .toList();
        SendResultFuture outcome = new SendResultFuture();
        Map<Class<?>, Object> arguments = Map.of(
                Message.class,
                messages.get(0),
                Collection.class,
                messages,
                MessageQueue.class,
                new MessageQueue(topic, RocketMqServer.BROKER_NAME, CHOSEN_QUEUE),
                MessageQueueSelector.class,
                (MessageQueueSelector) (queues, message, index) -> queues.get((Integer) index),
                Object.class,
                CHOSEN_QUEUE,
                SendCallback.class,
                outcome,
                String.class,
                topic,
                long.class,
                (long) producer.getSendMsgTimeout());
        Object returned = method.invoke(
                producer,
                Arrays.stream(method.getParameterTypes()).map(arguments::get).toArray());
        SendResult result =
                takes(method, SendCallback.class) ? outcome.get(60, TimeUnit.SECONDS) : (SendResult) returned;
        if (!method.getName().equals("sendOneway")) {
            assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
            assertThat(result.getMessageQueue().getTopic()).isEqualTo(topic);
            assertThat(result.getMsgId().split(",")).hasSameSizeAs(messages);
        }
    }

    private static List<String> bodies(Method method, String body) {
        return takes(method, Collection.class) ? List.of(body + " 1", body + " 2", body + " 3") : List.of(body);
    }

    private static boolean takes(Method method, Class<?> type) {
        return List.of(method.getParameterTypes()).contains(type);
    }
}
