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
import org.apache.rocketmq.remoting.protocol.header.SendMessageRequestHeaderV2;

/** Watches what a producer asks of the broker, and can hold a request back. */
final class RequestRecorder implements RPCHook {
    private final List<EndTransactionRequestHeader> endings = new CopyOnWriteArrayList<>();
    private final AtomicInteger publications = new AtomicInteger();
    private final AtomicInteger probes = new AtomicInteger();
    private final AtomicInteger routeLookUps = new AtomicInteger();
    private volatile Runnable beforeSend = () -> {};
    private volatile Runnable beforePublication = () -> {};

    @Override
    public void doBeforeRequest(String address, RemotingCommand request) {
        if (request.getCode() == RequestCode.GET_ROUTEINFO_BY_TOPIC) {
            routeLookUps.incrementAndGet();
        } else if (request.readCustomHeader() instanceof SendMessageRequestHeaderV2 send) {
            beforeSend.run();
            String properties = send.getI();
            if (properties.contains("TENON_PROBE")) {
                probes.incrementAndGet();
            } else if (request.getCode() == RequestCode.SEND_BATCH_MESSAGE
                    || (properties.contains(RocketMqPayloads.XID_PROPERTY) && !properties.contains("TRAN_MSG"))) {
                beforePublication.run();
                publications.incrementAndGet();
            }
        } else if (request.readCustomHeader() instanceof EndTransactionRequestHeader ending) {
            endings.add(ending);
        }
    }

    @Override
    public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {}

    void beforeSend(Runnable action) {
        beforeSend = action;
    }

    /** Runs before each request that publishes committed messages. */
    void beforePublication(Runnable action) {
        beforePublication = action;
    }

    int publications() {
        return publications.get();
    }

    int probes() {
        return probes.get();
    }

    int routeLookUps() {
        return routeLookUps.get();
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
