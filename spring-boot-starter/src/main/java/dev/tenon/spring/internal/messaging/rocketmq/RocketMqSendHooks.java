package dev.tenon.spring.internal.messaging.rocketmq;

import dev.tenon.client.Computation;
import dev.tenon.client.internal.Participant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.hook.CheckForbiddenContext;
import org.apache.rocketmq.client.hook.SendMessageContext;
import org.apache.rocketmq.client.hook.SendMessageHook;
import org.apache.rocketmq.client.impl.CommunicationMode;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.trace.hook.SendMessageTraceHookImpl;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Runs the hooks of the application's producer for a send in a global transaction. They run at the send, because the
 * publication lacks the sender's thread-locals and comes too late to be forbidden.
 */
@SuppressWarnings("deprecation") // The producer shows its hooks nowhere else.
record RocketMqSendHooks(DefaultMQProducer stock) {
    /** RocketMQ's message trace needs the broker's answer, so it belongs to the publication. */
    void shareTraceWith(DefaultMQProducer publisher) {
        DirectFieldAccessor fields = new DirectFieldAccessor(publisher);
        if (!fields.isReadableProperty("enableTrace") || !Boolean.TRUE.equals(fields.getPropertyValue("enableTrace"))) {
            hooks().stream()
                    .filter(SendMessageTraceHookImpl.class::isInstance)
                    .forEach(publisher.getDefaultMQProducerImpl()::registerSendMessageHook);
        }
    }

    /** Takes the arguments of any send method: a message or several, and then perhaps the queue. */
    @Nullable
    Object around(Participant transaction, @Nullable Object[] arguments, Computation<@Nullable Object, Throwable> send)
            throws Throwable {
        MessageQueue chosen = arguments.length > 1 && arguments[1] instanceof MessageQueue queue ? queue : null;
        List<SendMessageContext> contexts = new ArrayList<>();
        List<Runnable> restoreBodies = new ArrayList<>();
        for (Object item : arguments[0] instanceof Iterable<?> batch ? batch : Collections.singleton(arguments[0])) {
            if (item instanceof Message message) {
                contexts.add(check(transaction, message, chosen));
                byte[] body = message.getBody();
                restoreBodies.add(() -> message.setBody(body));
            }
        }
        run(SendMessageHook::sendMessageBefore, contexts);
        try {
            Object result = send.call();
            contexts.forEach(context -> context.setSendResult((SendResult) result));
            return result;
        } catch (Exception e) {
            contexts.forEach(context -> context.setException(e));
            throw e;
        } finally {
            run(SendMessageHook::sendMessageAfter, contexts);
            restoreBodies.forEach(Runnable::run);
        }
    }

    /** Throws, and rolls the transaction back, if a {@code CheckForbiddenHook} objects. */
    private SendMessageContext check(Participant transaction, Message message, @Nullable MessageQueue chosen)
            throws MQClientException {
        MessageQueue queue = chosen == null ? new MessageQueue(message.getTopic(), "", -1) : chosen;
        CheckForbiddenContext question = new CheckForbiddenContext();
        question.setGroup(stock.getProducerGroup());
        question.setMessage(message);
        question.setMq(queue);
        try {
            stock.getDefaultMQProducerImpl().executeCheckForbiddenHook(question);
        } catch (MQClientException | RuntimeException e) {
            transaction.markRollbackOnly("a hook forbade a send: " + e, e);
            throw e;
        }
        SendMessageContext context = new SendMessageContext();
        context.setProducerGroup(stock.getProducerGroup());
        context.setNamespace(stock.getNamespace());
        context.setCommunicationMode(CommunicationMode.SYNC);
        context.setMessage(message);
        context.setMq(queue);
        return context;
    }

    private void run(BiConsumer<SendMessageHook, SendMessageContext> step, List<SendMessageContext> contexts) {
        for (SendMessageHook hook : hooks()) {
            // These two trace the publication; the agent hooks each producer by itself.
            if (!(hook instanceof SendMessageTraceHookImpl)
                    && !hook.getClass().getName().startsWith("io.opentelemetry.javaagent.")) {
                for (SendMessageContext context : contexts) {
                    try {
                        step.accept(hook, context);
                    } catch (RuntimeException e) {
                        LoggerFactory.getLogger(RocketMqSendHooks.class)
                                .warn("The hook {} failed.", hook.hookName(), e);
                    }
                }
            }
        }
    }

    @SuppressWarnings("unchecked")
    private List<SendMessageHook> hooks() {
        return (List<SendMessageHook>) Objects.requireNonNull(
                new DirectFieldAccessor(stock.getDefaultMQProducerImpl()).getPropertyValue("sendMessageHookList"));
    }
}
