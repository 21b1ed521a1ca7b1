package dev.tenon.bench.load;

import java.sql.SQLException;
import javax.sql.DataSource;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * RocketMQ's own transactional message. The broker's check-back is answered from the order's row, or else from a table
 * of its own, which work needs that leaves no row to look for.
 */
final class CheckBackShop implements Shop, TransactionListener {
    private final DataSource pool;
    private final TransactionMQProducer producer;
    private final String topic;
    private final boolean ownTable;

    CheckBackShop(Fixture fixture, DataSource pool) throws SQLException, MQClientException {
        this.pool = pool;
        topic = fixture.text(Setting.TOPIC);
        ownTable = fixture.kind() == Setting.Kind.CHECK_BACK_TABLE;
        Jdbc.update(pool, "CREATE TABLE committed_message (id BIGINT PRIMARY KEY)");
        producer = new TransactionMQProducer(fixture.ownName("check-back"));
        producer.setTransactionListener(this);
        Shop.started(fixture, producer);
    }

    @Override
    public void place(Order order) throws MQClientException {
        LocalTransactionState state =
                producer.sendMessageInTransaction(order.message(topic), order).getLocalTransactionState();
        if (state != LocalTransactionState.COMMIT_MESSAGE) {
            throw new IllegalStateException("The local transaction ended in " + state);
        }
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object order) {
        long id = ((Order) order).id();
        try {
            if (ownTable) {
                Jdbc.commitBoth(pool, Order.INSERT, "INSERT INTO committed_message (id) VALUES (?)", id, 1, id);
            } else {
                Jdbc.update(pool, Order.INSERT, id, 1);
            }
            return LocalTransactionState.COMMIT_MESSAGE;
        } catch (SQLException e) {
            return LocalTransactionState.UNKNOW;
        }
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        long id = Order.from(message.getBody()).id();
        try {
            String table = ownTable ? "committed_message" : "orders";
            return Jdbc.number(pool, "SELECT COUNT(*) FROM " + table + " WHERE id = ?", id) == 1
                    ? LocalTransactionState.COMMIT_MESSAGE
                    : LocalTransactionState.UNKNOW;
        } catch (SQLException e) {
            return LocalTransactionState.UNKNOW;
        }
    }
}
