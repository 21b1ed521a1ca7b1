package dev.tenon.spring.internal.messaging.rocketmq;

import dev.tenon.client.Computation;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import dev.tenon.proto.internal.ScopedLock;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.producer.DefaultMQProducerImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.common.ServiceState;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Sends a RocketMQ producer's messages through a Tenon producer while a global transaction is current, and keeps its
 * other sends from overtaking those.
 */
final class RocketMqSendRouter implements BrokerPostProcessor.SendRouter, MethodInterceptor {
    /** In the application's group, the Tenon producer would be asked about the application's own half messages. */
    private static final String GROUP_SUFFIX = "_GLOBAL";

    private static final Set<String> SENDS = Set.of("send", "sendOneway", "sendDirect", "sendByAccumulator");
    private static final Set<String> REFUSED = Set.of("sendMessageInTransaction", "request", "recallMessage");

    private final Tenon tenon;
    private final String resource;
    private final DefaultMQProducer stock;
    private final RocketMqSendHooks hooks;
    private final boolean prepareOnBroker;
    private final ScopedLock opening = new ScopedLock();
    private volatile @Nullable TenonRocketMQProducer tenonProducer;

    RocketMqSendRouter(StarterContext starter, String resource, DefaultMQProducer stock) {
        tenon = starter.tenon();
        prepareOnBroker = starter.properties().rocketmq().prepareOnBroker();
        this.resource = resource;
        this.stock = stock;
        hooks = new RocketMqSendHooks(stock);
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        boolean writes = SENDS.contains(method) || REFUSED.contains(method);
        Participant transaction = writes ? Client.of(tenon).current() : null;
        if (transaction != null) {
            return sendIn(transaction, call);
        }
        if (writes && !awaitEarlierMessages(call)) {
            return null;
        }
        Object result = call.proceed();
        if (method.equals("start")) {
            start();
        }
        return result;
    }

    @Override
    public void open() throws MQClientException {
        start();
    }

    @Override
    public void close() {
        DefaultMQProducer started = tenonProducer;
        if (started != null) {
            started.shutdown();
        }
    }

    private @Nullable Object sendIn(Participant transaction, MethodInvocation call) throws Throwable {
        DefaultMQProducer producer = tenonProducer == null ? start() : tenonProducer;
        if (producer == null) {
            MQClientException failure =
                    new MQClientException("The producer " + stock.getProducerGroup() + " has not started.", null);
            transaction.markRollbackOnly("a send failed: its RocketMQ producer has not started.", failure);
            throw failure;
        }
        Method method = DefaultMQProducer.class.getMethod(
                call.getMethod().getName(), call.getMethod().getParameterTypes());
        Computation<@Nullable Object, Throwable> send =
                () -> AopUtils.invokeJoinpointUsingReflection(producer, method, call.getArguments());
        return SENDS.contains(method.getName()) ? hooks.around(transaction, call.getArguments(), send) : send.call();
    }

    /** For a plain send. False if it must not be made, and its callback has been told why. */
    private boolean awaitEarlierMessages(MethodInvocation call)
            throws MQClientException, RemotingException, InterruptedException {
        TenonRocketMQProducer producer = tenonProducer;
        List<Class<?>> types = List.of(call.getMethod().getParameterTypes());
        if (producer == null || types.size() < 2) {
            return true;
        }
        @Nullable Object[] arguments = call.getArguments();
        long timeout = arguments[types.size() - 1] instanceof Long given && types.contains(long.class)
                ? given
                : stock.getSendMsgTimeout();
        try {
            if (types.get(1) == MessageQueue.class) {
                producer.awaitCommittedMessages((MessageQueue) arguments[1], timeout);
            } else if (arguments[0] instanceof Message message
                    && arguments[1] instanceof MessageQueueSelector selector) {
                arguments[1] = producer.awaitCommittedMessages(message, selector, arguments[2], timeout);
            }
            return true;
        } catch (MQClientException | RemotingException e) {
            int position = types.indexOf(SendCallback.class);
            if (position < 0 || !(arguments[position] instanceof SendCallback callback)) {
                throw e;
            }
            callback.onException(e);
            return false;
        }
    }

    /** Null until the application's producer runs, as only then are its settings final. */
    @SuppressWarnings("deprecation") // The producer shows its state and its hook nowhere else.
    private @Nullable DefaultMQProducer start() throws MQClientException {
        try (ScopedLock locked = opening.acquire()) {
            DefaultMQProducerImpl inner = stock.getDefaultMQProducerImpl();
            if (tenonProducer == null && inner.getServiceState() == ServiceState.RUNNING) {
                RPCHook hook = (RPCHook) new DirectFieldAccessor(inner).getPropertyValue("rpcHook");
                TenonRocketMQProducer copy =
                        new TenonRocketMQProducer(tenon, resource, stock.getProducerGroup() + GROUP_SUFFIX, hook);
                copySettingsTo(copy);
                hooks.shareTraceWith(copy);
                copy.setPrepareOnBroker(prepareOnBroker);
                copy.start();
                tenonProducer = copy;
            }
            return tenonProducer;
        }
    }

    private void copySettingsTo(DefaultMQProducer copy) {
        copy.resetClientConfig(stock);
        copy.setAccessChannel(stock.getAccessChannel());
        copy.setCreateTopicKey(stock.getCreateTopicKey());
        copy.setDefaultTopicQueueNums(stock.getDefaultTopicQueueNums());
        copy.setSendMsgTimeout(stock.getSendMsgTimeout());
        copy.setRetryTimesWhenSendFailed(stock.getRetryTimesWhenSendFailed());
        copy.setRetryTimesWhenSendAsyncFailed(stock.getRetryTimesWhenSendAsyncFailed());
        copy.setRetryAnotherBrokerWhenNotStoreOK(stock.isRetryAnotherBrokerWhenNotStoreOK());
        copy.setMaxMessageSize(stock.getMaxMessageSize());
        copy.setCompressMsgBodyOverHowmuch(stock.getCompressMsgBodyOverHowmuch());
    }
}
