package dev.tenon.mq.rocketmq;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageQueue;
import org.jspecify.annotations.Nullable;

/** The arguments of any of the producer's send methods, unchecked. */
record SendCall(
        Collection<Message> messages,
        boolean batch,
        @Nullable MessageQueue queue,
        @Nullable MessageQueueSelector selector,
        @Nullable Object selectorArgument) {

    static SendCall of(Message message) {
        if (message instanceof MessageBatch batch) {
            List<Message> messages = new ArrayList<>();
            batch.forEach(messages::add);
            return of(messages);
        }
        return new SendCall(Collections.singletonList(message), false, null, null, null);
    }

    static SendCall of(Collection<Message> messages) {
        return new SendCall(messages, true, null, null, null);
    }

    SendCall to(@Nullable MessageQueue chosen) {
        return new SendCall(messages, batch, chosen, null, null);
    }

    SendCall to(MessageQueueSelector chooser, @Nullable Object argument) {
        return new SendCall(messages, batch, null, chooser, argument);
    }
}
