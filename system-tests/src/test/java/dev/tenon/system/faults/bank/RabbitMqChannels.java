package dev.tenon.system.faults.bank;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Tenon;
import dev.tenon.mq.rabbitmq.TenonRabbitMQConnection;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A channel for each thread. As with the stock client, the connection opens only while the broker is up. */
final class RabbitMqChannels {
    private static final Logger LOG = LoggerFactory.getLogger(RabbitMqChannels.class);

    private final Map<Thread, Channel> channels = new ConcurrentHashMap<>();
    private volatile Connection connection;

    RabbitMqChannels(Tenon tenon, String address) {
        new Thread(() -> connect(tenon, address), "rabbitmq-connect").start();
    }

    Channel get() throws IOException {
        if (connection == null) {
            throw new IOException("RabbitMQ has not been in reach since this instance started.");
        }
        if (!channels.containsKey(Thread.currentThread())) {
            channels.put(Thread.currentThread(), connection.createChannel());
        }
        return channels.get(Thread.currentThread());
    }

    private void connect(Tenon tenon, String address) {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setConnectionTimeout(2000);
        factory.setHandshakeTimeout(4000);
        factory.setChannelRpcTimeout(2000);
        factory.setNetworkRecoveryInterval(500);
        while (connection == null) {
            try {
                connection = TenonRabbitMQConnection.open(
                        tenon, "rabbitmq", factory, List.of(Address.parseAddress(address)));
            } catch (IOException | TimeoutException e) {
                LOG.info("Cannot connect to RabbitMQ yet: {}", e.toString());
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(200));
            }
        }
    }
}
