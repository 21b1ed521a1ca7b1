package dev.tenon.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.cloud.stream.binder.Binder;
import org.springframework.cloud.stream.binder.Binding;
import org.springframework.cloud.stream.binder.ConsumerProperties;
import org.springframework.cloud.stream.binder.ProducerProperties;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.SubscribableChannel;

/** The binder type {@code memory}, which Tenon knows nothing of. It extends none of Stream's base classes. */
public final class MemoryBinder implements Binder<MessageChannel, ConsumerProperties, ProducerProperties> {
    private static final Map<String, List<String>> DESTINATIONS = new ConcurrentHashMap<>();

    static List<String> delivered(String destination) {
        return DESTINATIONS.computeIfAbsent(destination, name -> new CopyOnWriteArrayList<>());
    }

    @Override
    public Binding<MessageChannel> bindProducer(String name, MessageChannel output, ProducerProperties properties) {
        ((SubscribableChannel) output)
                .subscribe(message -> delivered(name).add(new String((byte[]) message.getPayload(), UTF_8)));
        return () -> {};
    }

    @Override
    public Binding<MessageChannel> bindConsumer(
            String name, String group, MessageChannel input, ConsumerProperties properties) {
        return () -> {};
    }
}
