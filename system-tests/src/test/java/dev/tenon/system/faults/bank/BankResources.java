package dev.tenon.system.faults.bank;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** An instance's databases and producers. They are set up whether or not any server is in reach. */
final class BankResources {
    /** On a busy machine, few holds last from a debit to the commit within the default time. So one instance has more. */
    private static final Duration LONG_HOLD = Duration.ofMillis(100);

    final Tenon tenon;
    final DefaultMQProducer rocketMq;
    final TenonRocketMQProducer halfMessages;
    final RabbitMqChannels rabbitMq;
    final TenonKafkaProducer<String, String> kafka;
    private final List<DataSource> pools = new ArrayList<>();
    private final List<TenonDataSource> proxies = new ArrayList<>();

    BankResources(InstanceSettings settings, CommitStepWatch watch) throws MQClientException {
        Tenon.Builder builder = Tenon.builder().address(settings.coordinators()).defaultTimeout(Transfer.USUAL_TIMEOUT);
        tenon = (settings.instance() == 0 ? builder : builder.holdTime(LONG_HOLD)).build();
        for (String url : settings.databaseUrls()) {
            DataSource pool = configure(watch.pool(url, pools.size()), url);
            proxies.add(TenonDataSource.wrap(tenon, BankSql.resourceOf(pools.size()), pool));
            pools.add(pool);
        }
        rocketMq = new TenonRocketMQProducer(tenon, "rocketmq", "bank");
        rocketMq.setNamesrvAddr(settings.nameServer());
        rocketMq.start();
        halfMessages = new TenonRocketMQProducer(tenon, "half-messages", "bank-by-half");
        halfMessages.setNamesrvAddr(settings.nameServer());
        halfMessages.setPrepareOnBroker(true);
        halfMessages.start();
        rabbitMq = new RabbitMqChannels(tenon, settings.rabbitMq());
        kafka = new TenonKafkaProducer<>(
                tenon,
                "kafka",
                Map.of("bootstrap.servers", settings.kafka(), "max.block.ms", 2000),
                new StringSerializer(),
                new StringSerializer());
    }

    TenonDataSource proxied(Account account) {
        return proxied(account.database());
    }

    TenonDataSource proxied(int database) {
        return proxies.get(database);
    }

    DataSource bare(int database) {
        return pools.get(database);
    }

    private static DataSource configure(HikariDataSource pool, String url) {
        // The database's own default. If HikariCP loses its first connection while it asks for that, it never connects
        // again.
        pool.setTransactionIsolation(
                url.contains(":postgresql:") ? "TRANSACTION_READ_COMMITTED" : "TRANSACTION_REPEATABLE_READ");
        pool.setMaximumPoolSize(20);
        pool.setMinimumIdle(4);
        pool.setConnectionTimeout(2000);
        pool.setValidationTimeout(1000);
        pool.setInitializationFailTimeout(-1);
        return pool;
    }
}
