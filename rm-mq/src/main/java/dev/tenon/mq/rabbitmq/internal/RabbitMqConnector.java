package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import java.io.IOException;
import java.util.concurrent.TimeoutException;

/** Connects to the application's brokers, with a factory of Tenon's. */
public interface RabbitMqConnector {
    Connection connect(ConnectionFactory factory, String connectionName) throws IOException, TimeoutException;
}
