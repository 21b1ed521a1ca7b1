package dev.tenon.mq.rocketmq;

import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.Xid;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Answers the broker's questions about half messages, only to clear away those that nobody needs. It never answers
 * "commit": phase two publishes the stored copy, so consumers would get the message twice.
 */
record CheckBackListener(Tenon tenon) implements TransactionListener {

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt half) {
        String xid = half.getProperty(RocketMqPayloads.XID_PROPERTY);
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
        throw new IllegalStateException("The check-back group runs no local transaction.");
    }

    private static boolean isOver(Status status) {
        return switch (status.decision()) {
            case UNDECIDED -> false;
            case COMMITTED -> status.phaseTwo() == Status.PhaseTwo.DONE;
            case ROLLED_BACK, EXPIRED -> true;
        };
    }
}
