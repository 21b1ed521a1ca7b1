package dev.tenon.bench.load;

import java.sql.SQLException;
import javax.sql.DataSource;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** RocketMQ's own transactional message, with a table from which to answer the broker's check-back. */
final class CheckBackShop implements Shop, TransactionListener {
    private final DataSource pool;
    private final TransactionMQProducer producer = new TransactionMQProducer("check-back");

    CheckBackShop(DataSource pool) throws SQLException, MQClientException {
        this.pool = pool;
        Jdbc.update(pool, "CREATE TABLE committed_message (id BIGINT PRIMARY KEY)");
        producer.setTransactionListener(this);
        Shop.started(producer);
    }

    @Override
    public void place(Order order) throws MQClientException {
        LocalTransactionState state =
                producer.sendMessageInTransaction(order.message(), order).getLocalTransactionState();
        if (state != LocalTransactionState.COMMIT_MESSAGE) {
            throw new IllegalStateException("The local transaction ended in " + state);
        }
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object order) {
        long id = ((Order) order).id();
        try {
            Jdbc.inTransaction(pool, connection -> {
                Jdbc.update(connection, Order.INSERT, id, 1);
                Jdbc.update(connection, "INSERT INTO committed_message (id) VALUES (?)", id);
            });
            return LocalTransactionState.COMMIT_MESSAGE;
        } catch (SQLException e) {
            return LocalTransactionState.UNKNOW;
        }
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        long id = Order.from(message.getBody()).id();
        try {
            return Jdbc.number(pool, "SELECT COUNT(*) FROM committed_message WHERE id = ?", id) == 1
                    ? LocalTransactionState.COMMIT_MESSAGE
                    : LocalTransactionState.UNKNOW;
        } catch (SQLException e) {
            return LocalTransactionState.UNKNOW;
        }
    }
}
