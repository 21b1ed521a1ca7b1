package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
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
    private final ReentrantLock lock = new ReentrantLock();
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
        lock.lock();
        try {
            if (channel == null) {
                deferredSettings.add(setting);
                return;
            }
        } finally {
            lock.unlock();
        }
        setting.applyTo(get());
    }

    Channel get() throws IOException {
        Channel opened = channel;
        if (opened != null) {
            return opened;
        }
        lock.lock();
        try {
            opened = channel;
            if (opened == null) {
                opened = open();
                deferredSettings.clear();
                channel = opened;
            }
            return opened;
        } finally {
            lock.unlock();
        }
    }

    private Channel open() throws IOException {
        Channel opened = connection.createChannel();
        if (opened == null) {
            throw new IOException("The connection has as many channels as RabbitMQ allows.");
        }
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
