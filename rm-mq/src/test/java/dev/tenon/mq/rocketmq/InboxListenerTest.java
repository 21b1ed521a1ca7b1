package dev.tenon.mq.rocketmq;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.mq.Inbox;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The listeners' answers to batches of real messages. The system tests put one behind a push consumer. */
class InboxListenerTest {
    @AutoClose
    private final RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5));

    @AutoClose
    private final Database database = Engine.H2.createDatabase();

    @AutoClose
    private final HikariDataSource pool = database.pool(2);

    private final AtomicBoolean failOnB = new AtomicBoolean(true);
    private List<MessageExt> batch;

    @BeforeEach
    void send() throws Exception {
        database.execute("CREATE TABLE handled (id INT AUTO_INCREMENT PRIMARY KEY, body VARCHAR(10))");
        fixture.producer().send(List.of(fixture.message("a"), fixture.message("b"), fixture.message("c")));
        batch = fixture.broker.delivered(fixture.topic);
    }

    @Test
    void theConcurrentListenerAcknowledgesUpToTheFailure() throws Exception {
        MessageListenerConcurrently listener = InboxListener.concurrently(Inbox.open(pool), "group", this::handle);
        ConsumeConcurrentlyContext context = new ConsumeConcurrentlyContext(fixture.queue(0));

        assertThat(listener.consumeMessage(batch, context)).isEqualTo(ConsumeConcurrentlyStatus.CONSUME_SUCCESS);
        assertThat(context.getAckIndex()).isZero();
        assertThat(listener.consumeMessage(batch.subList(1, 3), context))
                .isEqualTo(ConsumeConcurrentlyStatus.RECONSUME_LATER);
        assertThat(handled()).containsExactly("a");

        failOnB.set(false);
        assertThat(listener.consumeMessage(batch, context)).isEqualTo(ConsumeConcurrentlyStatus.CONSUME_SUCCESS);
        assertThat(context.getAckIndex()).isEqualTo(2);
        assertThat(handled()).containsExactly("a", "b", "c");
    }

    @Test
    void theOrderlyListenerHoldsTheQueueAtTheFailure() throws Exception {
        MessageListenerOrderly listener = InboxListener.orderly(Inbox.open(pool), "group", this::handle);
        ConsumeOrderlyContext context = new ConsumeOrderlyContext(fixture.queue(0));

        assertThat(listener.consumeMessage(batch, context))
                .isEqualTo(ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
        assertThat(handled()).containsExactly("a");

        failOnB.set(false);
        assertThat(listener.consumeMessage(batch, context)).isEqualTo(ConsumeOrderlyStatus.SUCCESS);
        assertThat(handled()).containsExactly("a", "b", "c");
    }

    private void handle(Connection connection, MessageExt message) throws SQLException {
        String body = RocketMqAdmin.text(message);
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO handled (body) VALUES (?)")) {
            insert.setString(1, body);
            insert.executeUpdate();
        }
        if (body.equals("b") && failOnB.get()) {
            throw new IllegalStateException("after its write");
        }
    }

    private List<String> handled() {
        return database.rows("SELECT body FROM handled ORDER BY id").stream()
                .map(row -> row.get(0))
                .toList();
    }
}
