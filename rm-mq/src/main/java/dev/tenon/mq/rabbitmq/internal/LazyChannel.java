package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import dev.tenon.proto.internal.ScopedLock;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The client's own channel. One that is created in a global transaction opens only when something needs the broker,
 * which a prepared message does not. Thread-safe.
 */
final class LazyChannel {
    /** A listener or a mode for the channel. */
    interface Setting {
        void applyTo(Channel channel) throws IOException;
    }

    private final Connection connection;
    private final ScopedLock lock = new ScopedLock();
    private final List<Setting> deferredSettings = new ArrayList<>();
    private volatile @Nullable Channel channel;

    /** @param channel null to open it at first need */
    LazyChannel(Connection connection, @Nullable Channel channel) {
        this.connection = connection;
        this.channel = channel;
    }

    static @Nullable Object forward(Object target, Method method, @Nullable Object @Nullable [] arguments)
            throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getTargetException();
        }
    }

    static Channel createOn(Connection connection) throws IOException {
        return Optional.ofNullable(connection.createChannel())
                .orElseThrow(() -> new IOException("The connection has as many channels as RabbitMQ allows."));
    }

    /** Null while it is deferred. */
    @Nullable
    Channel ifOpened() {
        return channel;
    }

    boolean isOpen() {
        Channel opened = channel;
        return opened == null ? connection.isOpen() : opened.isOpen();
    }

    void apply(Setting setting) throws IOException {
        try (ScopedLock held = lock.acquire()) {
            if (channel == null) {
                deferredSettings.add(setting);
                return;
            }
        }
        setting.applyTo(get());
    }

    Channel get() throws IOException {
        Channel opened = channel;
        if (opened != null) {
            return opened;
        }
        try (ScopedLock held = lock.acquire()) {
            opened = channel;
            if (opened == null) {
                opened = open();
                deferredSettings.clear();
                channel = opened;
            }
            return opened;
        }
    }

    private Channel open() throws IOException {
        Channel opened = createOn(connection);
        try {
            for (Setting setting : deferredSettings) {
                setting.applyTo(opened);
            }
            return opened;
        } catch (IOException | RuntimeException e) {
            opened.abort();
            throw e;
        }
    }
}
