package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.testkit.kafka.KafkaBroker;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.TxnOffsetCommitRequest;
import org.apache.kafka.common.requests.TxnOffsetCommitRequest.CommittedOffset;
import org.apache.kafka.common.utils.Utils;

/**
 * Leaves the marker as KAFKA-20734 does: held by a transaction that its coordinator takes for ended. The fault itself
 * needs a kill within a few milliseconds of a commit.
 */
final class HangingTransaction {
    /** The broker must have this setting. */
    static final String SETTING = "transaction.partition.verification.enable=false";

    /** The last version that does not tell the transaction's coordinator. */
    private static final short VERSION = 4;

    private HangingTransaction() {}

    static void holdMarker(KafkaBroker broker, String publisher) throws IOException {
        TransactionDescription last = KafkaFixture.patiently()
                .until(
                        () -> KafkaBroker.await(broker.admin()
                                .describeTransactions(Set.of(publisher))
                                .description(publisher)),
                        transaction -> transaction.state() == TransactionState.COMPLETE_COMMIT);
        TxnOffsetCommitRequestData commit = new TxnOffsetCommitRequestData()
                .setTransactionalId(publisher)
                .setGroupId(publisher)
                .setProducerId(last.producerId())
                .setProducerEpoch((short) last.producerEpoch())
                .setTopics(TxnOffsetCommitRequest.getTopics(
                        Map.of(BatchMarker.PARTITION, new CommittedOffset(0, "", Optional.empty()))));
        assertThat(call(broker, new TxnOffsetCommitRequest(commit, VERSION)).errorCounts())
                .containsOnlyKeys(Errors.NONE);
    }

    private static AbstractResponse call(KafkaBroker broker, AbstractRequest request) throws IOException {
        RequestHeader header = new RequestHeader(ApiKeys.TXN_OFFSET_COMMIT, VERSION, "test", 1);
        byte[] bytes = Utils.toArray(request.serializeWithHeader(header));
        try (Socket socket = new Socket(Utils.getHost(broker.address()), Utils.getPort(broker.address()))) {
            DataOutputStream out = new DataOutputStream(socket.getOutputStream());
            out.writeInt(bytes.length);
            out.write(bytes);
            DataInputStream in = new DataInputStream(socket.getInputStream());
            return AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header);
        }
    }
}
