package dev.tenon.mq.rocketmq;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.apache.rocketmq.remoting.protocol.header.EndTransactionRequestHeader;

/** Watches what a producer asks of the broker, and can hold a request back. */
final class Requests implements RPCHook {
    private final List<EndTransactionRequestHeader> endings = new CopyOnWriteArrayList<>();
    private final AtomicInteger lookUps = new AtomicInteger();
    private volatile Runnable beforeSend = () -> {};
    private volatile Runnable beforeConfirmation = () -> {};

    @Override
    public void doBeforeRequest(String address, RemotingCommand request) {
        if (request.getCode() == RequestCode.VIEW_MESSAGE_BY_ID) {
            lookUps.incrementAndGet();
        } else if (request.getCode() == RequestCode.SEND_MESSAGE_V2) {
            beforeSend.run();
        } else if (request.readCustomHeader() instanceof EndTransactionRequestHeader ending) {
            if (ending.getCommitOrRollback() == MessageSysFlag.TRANSACTION_COMMIT_TYPE) {
                beforeConfirmation.run();
            }
            endings.add(ending);
        }
    }

    @Override
    public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {}

    void beforeSend(Runnable action) {
        beforeSend = action;
    }

    void beforeConfirmation(Runnable action) {
        beforeConfirmation = action;
    }

    int lookUps() {
        return lookUps.get();
    }

    /** How the producer itself ended the half message. */
    List<String> endings(SendResult sent) {
        return outcomes(sent.getMsgId(), false);
    }

    List<String> checkBackAnswers(String messageId) {
        return outcomes(messageId, true);
    }

    private List<String> outcomes(String messageId, boolean fromCheckBack) {
        return endings.stream()
                .filter(ending ->
                        ending.getMsgId().equals(messageId) && ending.getFromTransactionCheck() == fromCheckBack)
                .map(ending -> switch (ending.getCommitOrRollback()) {
                    case MessageSysFlag.TRANSACTION_COMMIT_TYPE -> "commit";
                    case MessageSysFlag.TRANSACTION_ROLLBACK_TYPE -> "rollback";
                    default -> "unknown";
                })
                .toList();
    }
}
