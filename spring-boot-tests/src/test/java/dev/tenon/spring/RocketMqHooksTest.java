package dev.tenon.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.TenonException;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.hook.CheckForbiddenContext;
import org.apache.rocketmq.client.hook.CheckForbiddenHook;
import org.apache.rocketmq.client.hook.SendMessageContext;
import org.apache.rocketmq.client.hook.SendMessageHook;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.trace.hook.SendMessageTraceHookImpl;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;

/** An application's own RocketMQ producers, and the hooks that it has registered with them. */
class RocketMqHooksTest {
    private static final ThreadLocal<String> TENANT = ThreadLocal.withInitial(() -> "none");
    private static final List<String> SENT_IDS = new CopyOnWriteArrayList<>();
    private static final List<String> TRACED = new CopyOnWriteArrayList<>();
    private static TestApplication app;

    private final String topic = RocketMqServer.shared().newTopic("hooks");
    private final DefaultMQProducer producer = app.bean("events", DefaultMQProducer.class);

    static class Beans {
        @Bean(initMethod = "start", destroyMethod = "shutdown")
        @SuppressWarnings("deprecation") // The client has no other way to register a hook.
        DefaultMQProducer events() {
            DefaultMQProducer producer = new DefaultMQProducer("hooks");
            producer.setNamesrvAddr(RocketMqServer.shared().nameServerAddress());
            producer.setSendMsgTimeout(30_000);
            producer.getDefaultMQProducerImpl().registerSendMessageHook(new TenantHook());
            producer.getDefaultMQProducerImpl().registerCheckForbiddenHook(new SecretsHook());
            producer.getDefaultMQProducerImpl().registerSendMessageHook(new TraceHook());
            return producer;
        }

        @Bean
        DefaultMQProducer neverStarted() {
            return new DefaultMQProducer("never-started");
        }
    }

    @BeforeAll
    static void start() {
        app = TestApplication.start(Beans.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void aSendHookRunsOnceOnTheSendersThreadAndItsChangesAreDelivered() throws Exception {
        SENT_IDS.clear();
        TENANT.set("acme");
        SendResult committed;
        SendResult plain;
        try {
            committed = app.tenon().call(() -> producer.send(message("committed")));
            plain = producer.send(message("plain"));
        } finally {
            TENANT.remove();
        }

        await().until(() -> RocketMqServer.shared().delivered(topic).size() == 2);
        assertThat(RocketMqServer.shared().delivered(topic))
                .extracting(RocketMqAdmin::text, message -> message.getUserProperty("tenant"))
                .containsExactlyInAnyOrder(tuple("committed", "acme"), tuple("plain", "acme"));
        assertThat(SENT_IDS).containsExactly(committed.getMsgId(), plain.getMsgId());
    }

    @Test
    void aForbiddenMessageFailsAtTheSendAndRollsBackEvenIfCaught() {
        assertThatThrownBy(() -> app.tenon().run(() -> {
                    assertThatThrownBy(() -> producer.send(List.of(message("public"), message("secret"))))
                            .hasMessageContaining("No secrets");
                }))
                .isInstanceOf(TenonException.class)
                .hasStackTraceContaining("No secrets");

        assertThat(RocketMqServer.shared().delivered(topic)).isEmpty();
    }

    @Test
    void theMessageTraceSeesThePublication() throws Exception {
        app.tenon().run(() -> producer.send(message("traced")));

        await().untilAsserted(() -> assertThat(TRACED)
                .containsOnlyOnce("traced at " + RocketMqServer.shared().admin().brokerAddress()));
        assertThat(TRACED).filteredOn(entry -> entry.startsWith("traced")).hasSize(1);
    }

    @Test
    void aSendThroughAProducerThatHasNotStartedRollsBackEvenIfCaught() {
        DefaultMQProducer unstarted = app.bean("neverStarted", DefaultMQProducer.class);

        assertThatThrownBy(() -> app.tenon()
                        .run(() -> assertThatThrownBy(() -> unstarted.send(message("lost")))
                                .isInstanceOf(MQClientException.class)))
                .isInstanceOf(TenonException.class)
                .hasStackTraceContaining("has not started");
    }

    private Message message(String text) {
        return new Message(topic, text.getBytes(UTF_8));
    }

    private static final class TenantHook implements SendMessageHook {
        @Override
        public String hookName() {
            return "tenant";
        }

        @Override
        public void sendMessageBefore(SendMessageContext context) {
            context.getMessage().putUserProperty("tenant", TENANT.get());
        }

        @Override
        public void sendMessageAfter(SendMessageContext context) {
            SENT_IDS.add(context.getSendResult().getMsgId());
        }
    }

    /** RocketMQ's own hook, as older clients and the Stream binder register it, but with its records kept here. */
    private static final class TraceHook extends SendMessageTraceHookImpl {
        TraceHook() {
            super(null);
        }

        @Override
        public void sendMessageBefore(SendMessageContext context) {}

        @Override
        public void sendMessageAfter(SendMessageContext context) {
            TRACED.add(RocketMqAdmin.text(context.getMessage()) + " at " + context.getBrokerAddr());
        }
    }

    private static final class SecretsHook implements CheckForbiddenHook {
        @Override
        public String hookName() {
            return "secrets";
        }

        @Override
        public void checkForbidden(CheckForbiddenContext context) throws MQClientException {
            if (RocketMqAdmin.text(context.getMessage()).equals("secret")) {
                throw new MQClientException("No secrets.", null);
            }
        }
    }
}
