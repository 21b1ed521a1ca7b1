package dev.tenon.mq.rocketmq;

import java.util.Arrays;
import java.util.Objects;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.producer.TransactionMQProducer;

/** The public calls that only some of the supported clients have. */
final class RocketMqClientVersion {
    private RocketMqClientVersion() {}

    /** Empty if there is none. */
    static String namespaceV2(ClientConfig config) {
        return has(ClientConfig.class, "getNamespaceV2", 0)
                ? Objects.requireNonNullElse(config.getNamespaceV2(), "")
                : "";
    }

    /** Older clients trace only if a constructor asked for it. */
    static void disableTrace(ClientConfig config) {
        if (has(ClientConfig.class, "setEnableTrace", 1)) {
            config.setEnableTrace(false);
        }
    }

    /** Whether {@code sendMessageInTransaction} can take a {@code LocalTransactionExecuter}. */
    static boolean hasTransactionExecuters() {
        return has(TransactionMQProducer.class, "sendMessageInTransaction", 3);
    }

    private static boolean has(Class<?> type, String name, int parameters) {
        return Arrays.stream(type.getMethods())
                .anyMatch(method -> method.getName().equals(name) && method.getParameterCount() == parameters);
    }
}
