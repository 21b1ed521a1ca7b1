package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.tenon.client.TenonException;
import dev.tenon.proto.internal.KafkaFormat;
import java.util.Optional;

/** The version of stored branches and markers. */
final class KafkaFormatVersion {
    static final int VERSION = 1;

    private KafkaFormatVersion() {}

    /**
     * Reads the version by itself first: a newer format need not parse as this one, and must not pass for damage.
     *
     * @return empty if the bytes are in no format of Tenon's
     * @throws TenonException if they are in a newer one
     */
    static <T> Optional<T> read(String what, ByteString bytes, Parser<T> parser) {
        try {
            long version = Integer.toUnsignedLong(KafkaFormat.parseFrom(bytes).getFormatVersion());
            if (version > VERSION) {
                throw new TenonException(what + " has format " + version + ", from a newer release of Tenon; this one"
                        + " reads up to " + VERSION + ". It waits for an instance that has been upgraded.");
            }
            // Values stay views of the payload, or a large batch would be on the heap twice.
            CodedInputStream input = bytes.newCodedInput();
            input.enableAliasing(true);
            return version == 0 ? Optional.empty() : Optional.of(parser.parseFrom(input));
        } catch (InvalidProtocolBufferException damaged) {
            return Optional.empty();
        }
    }
}
