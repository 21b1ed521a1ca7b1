package dev.tenon.mq.rocketmq;

import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Answers the broker's questions about half messages, only to clear away those that nobody needs. It never answers
 * "commit": phase two may be confirming the same half, and the broker would deliver it twice.
 */
final class CheckBacks implements TransactionListener, AutoCloseable {
    /** Half messages have a group of their own, so no listener that the application still runs can commit them. */
    private static final String GROUP_SUFFIX = "_TENON";

    private final Tenon tenon;
    private final TransactionMQProducer member;

    /** Shares the connections of the producer, which must have started. */
    CheckBacks(Tenon tenon, DefaultMQProducer producer) {
        this.tenon = tenon;
        member = new TransactionMQProducer(producer.getProducerGroup() + GROUP_SUFFIX);
        member.resetClientConfig(producer);
        member.setEnableTrace(false);
    }

    /** Joins the group, and returns its name. */
    String start() throws MQClientException {
        member.setTransactionListener(this);
        member.start();
        return member.getProducerGroup();
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt half) {
        String xid = half.getProperty(StoredMessages.XID_PROPERTY);
        try {
            return xid != null && isOver(tenon.status(Xid.parse(xid)))
                    ? LocalTransactionState.ROLLBACK_MESSAGE
                    : LocalTransactionState.UNKNOW;
        } catch (TenonException noAnswer) {
            return LocalTransactionState.UNKNOW;
        }
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
        throw new IllegalStateException("The check-back group sends nothing.");
    }

    @Override
    public void close() {
        member.shutdown();
    }

    private static boolean isOver(Status status) {
        return switch (status.decision()) {
            case UNDECIDED -> false;
            case COMMITTED -> status.phaseTwo() == Status.PhaseTwo.DONE;
            case ROLLED_BACK, EXPIRED -> true;
        };
    }
}
