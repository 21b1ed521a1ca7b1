package dev.tenon.mq.rocketmq;

import dev.tenon.client.internal.Client;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.exception.RequestTimeoutException;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.RequestCallback;
import org.apache.rocketmq.client.producer.TransactionSendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.jspecify.annotations.Nullable;

/** The producer's calls that cannot follow a global transaction, and so are refused inside one. */
abstract class RefusingProducer extends SendRoutingProducer {
    private static final String REQUEST =
            "make a request: it would be delivered only after the commit, so no reply could come";

    RefusingProducer(Client client, String resourceName, String producerGroup, @Nullable RPCHook rpcHook) {
        super(client, resourceName, producerGroup, rpcHook);
    }

    @Override
    public Message request(Message message, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException,
                    RequestTimeoutException {
        refuseInGlobalTransaction(REQUEST);
        return super.request(message, timeout);
    }

    @Override
    public void request(Message message, RequestCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        refuseInGlobalTransaction(REQUEST);
        super.request(message, callback, timeout);
    }

    @Override
    public Message request(Message message, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException,
                    RequestTimeoutException {
        refuseInGlobalTransaction(REQUEST);
        return super.request(message, afterCommitted(queue, timeout), timeout);
    }

    @Override
    public void request(Message message, MessageQueue queue, RequestCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        refuseInGlobalTransaction(REQUEST);
        super.request(message, afterCommitted(queue, timeout), callback, timeout);
    }

    @Override
    public Message request(Message message, MessageQueueSelector selector, Object argument, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException,
                    RequestTimeoutException {
        refuseInGlobalTransaction(REQUEST);
        return super.request(message, awaitCommittedMessages(message, selector, argument, timeout), argument, timeout);
    }

    @Override
    public void request(
            Message message, MessageQueueSelector selector, Object argument, RequestCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        refuseInGlobalTransaction(REQUEST);
        super.request(
                message, awaitCommittedMessages(message, selector, argument, timeout), argument, callback, timeout);
    }

    @Override
    public TransactionSendResult sendMessageInTransaction(Message message, Object argument) throws MQClientException {
        refuseInGlobalTransaction("start RocketMQ's own transaction, which a plain send replaces");
        return super.sendMessageInTransaction(message, argument);
    }

    /** On older clients this enables a transactional send that cannot be overridden here, as newer clients lack it. */
    @Override
    @Deprecated
    public void setTransactionCheckListener(org.apache.rocketmq.client.producer.TransactionCheckListener listener) {
        if (RocketMqClientVersion.hasTransactionExecuters()) {
            throw new UnsupportedOperationException("Sends with a LocalTransactionExecuter would ignore global"
                    + " transactions. Use setTransactionListener instead.");
        }
        super.setTransactionCheckListener(listener);
    }

    @Override
    public String recallMessage(String topic, String recallHandle)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        refuseInGlobalTransaction("recall a message: a rollback could not bring it back");
        return super.recallMessage(topic, recallHandle);
    }

    private void refuseInGlobalTransaction(String action) throws MQClientException {
        if (isInGlobalTransaction()) {
            throw new MQClientException(
                    "Inside a global transaction, producer '" + resourceName + "' cannot " + action
                            + ". Nothing was sent. Make this call before or after the transaction.",
                    null);
        }
    }
}
