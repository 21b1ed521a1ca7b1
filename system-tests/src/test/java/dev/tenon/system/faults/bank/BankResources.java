package dev.tenon.system.faults.bank;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.kafka.TenonKafkaProducer;
import dev.tenon.mq.rocketmq.TenonRocketMQProducer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** An instance's databases and producers. They are set up whether or not any server is in reach. */
final class BankResources {
    final Tenon tenon;
    final DefaultMQProducer rocketMq;
    final TenonRocketMQProducer halfMessages;
    final RabbitMqChannels rabbitMq;
    final TenonKafkaProducer<String, String> kafka;
    private final List<DataSource> pools = new ArrayList<>();
    private final List<DataSource> proxies = new ArrayList<>();

    BankResources(InstanceSettings settings) throws MQClientException {
        tenon = Tenon.builder()
                .address(settings.coordinators())
                .defaultTimeout(Transfer.USUAL_TIMEOUT)
                .build();
        for (String url : settings.databaseUrls()) {
            DataSource pool = pool(url);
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

    DataSource proxied(Account account) {
        return proxied(account.database());
    }

    DataSource proxied(int database) {
        return proxies.get(database);
    }

    DataSource bare(int database) {
        return pools.get(database);
    }

    private static DataSource pool(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(20);
        pool.setMinimumIdle(4);
        pool.setConnectionTimeout(2000);
        pool.setValidationTimeout(1000);
        pool.setInitializationFailTimeout(-1);
        return pool;
    }
}
