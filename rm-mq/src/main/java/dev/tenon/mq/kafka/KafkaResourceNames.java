package dev.tenon.mq.kafka;

import java.util.HexFormat;

/** What one resource of one Tenon cluster is called in Kafka. These names are stored there, so they never change. */
record KafkaResourceNames(long tenonClusterId, String resource) {
    /** Both the first transactional id and the group that holds the marker. */
    String publisher() {
        return "tenon." + HexFormat.of().toHexDigits(tenonClusterId) + "." + resource;
    }

    String transactionalId(int index) {
        return index == 0 ? publisher() : publisher() + ":spare:" + index;
    }

    /** The group that repeats those offsets of {@code group} that were committed after their consumer was replaced. */
    String lateOffsets(String group) {
        return publisher() + ":late:" + group;
    }
}
