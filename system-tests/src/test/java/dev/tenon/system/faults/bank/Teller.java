package dev.tenon.system.faults.bank;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.MessageProperties;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.OutcomeUnknownException;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.system.faults.bank.Journal.Event;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** Carries out transfers, and journals what Tenon says of each. */
final class Teller {
    /** Gives other transfers the time to read a write that is about to be undone. */
    private static final Duration HESITATION = Duration.ofMillis(150);

    @SuppressWarnings("serial")
    private static final class Abandoned extends RuntimeException {}

    private final BankResources resources;
    private final Credits credits;
    private final PlainReads plainReads;
    private final CreditEndpoint creditEndpoint;
    private final Journal journal;
    private final Set<PlantedBug> bugs;

    Teller(
            BankResources resources,
            Credits credits,
            PlainReads plainReads,
            CreditEndpoint creditEndpoint,
            Journal journal,
            Set<PlantedBug> bugs) {
        this.resources = resources;
        this.credits = credits;
        this.plainReads = plainReads;
        this.creditEndpoint = creditEndpoint;
        this.journal = journal;
        this.bugs = bugs;
    }

    /** Returns whether the transfer ended as it was meant to. */
    boolean carryOut(Transfer transfer) {
        long id = transfer.id();
        journal.write(id, Event.BEGUN, transfer.route());
        TransactionOptions options = TransactionOptions.defaults()
                .withName("transfer")
                .withBusinessKey(Long.toString(id))
                .withTimeout(transfer.timeout());
        if (bugs.contains(PlantedBug.UNVALIDATED_READS)) {
            options = options.withDirtyReads();
        }
        try {
            if (transfer.spans()) {
                runSpanning(transfer, options);
            } else {
                runInBranches(transfer, options);
            }
        } catch (Abandoned asPlanned) {
            journal.write(
                    id, bugs.contains(PlantedBug.FALSE_COMMIT) ? Event.COMMITTED : Event.ROLLED_BACK, "as planned");
            return true;
        } catch (Exception e) {
            journal.write(id, e instanceof OutcomeUnknownException ? Event.OUTCOME_UNKNOWN : Event.ROLLED_BACK, e);
            return false;
        }
        journal.write(id, Event.COMMITTED, "as planned");
        return true;
    }

    /** Its local commits are held where Tenon sees fit. */
    private void runInBranches(Transfer transfer, TransactionOptions options) throws Exception {
        try (GlobalTransaction transaction = resources.tenon.begin(options)) {
            name(transfer);
            long turn = transfer.route() == Transfer.Route.VERSIONED
                    ? plainReads.postVersioned(transfer.debit(), transfer.explicit())
                    : BankSql.post(resources.proxied(transfer.from()), transfer.debit(), transfer.explicit());
            workAfterDebit(transfer, turn);
            for (int database = 0; transfer.countsTurnover() && database < Account.DATABASES; database++) {
                BankSql.countTurnover(resources.proxied(database), transfer);
            }
            abandonOrAskToCommit(transfer);
            transaction.commit();
        }
    }

    private void runSpanning(Transfer transfer, TransactionOptions options) throws Exception {
        resources.proxied(transfer.from()).runSpanning(options, connection -> {
            name(transfer);
            BankSql.post(connection, transfer.debit());
            workAfterDebit(transfer, BankSql.turn(connection, transfer.from()));
            abandonOrAskToCommit(transfer);
        });
    }

    /** Tenon holds no commit once the application has seen the xid, so otherwise the journal gets it past the public API. */
    private void name(Transfer transfer) {
        journal.write(
                transfer.id(),
                Event.NAMED,
                transfer.showsXid()
                        ? xid()
                        : Client.of(resources.tenon).current().xid());
    }

    private Xid xid() {
        return resources.tenon.current().orElseThrow();
    }

    private void abandonOrAskToCommit(Transfer transfer) {
        if (transfer.abandoned()) {
            if (transfer.route().readsThenWrites()) {
                LockSupport.parkNanos(HESITATION.toNanos());
            }
            throw new Abandoned();
        }
        journal.write(transfer.id(), Event.COMMIT_ASKED, "");
    }

    private void workAfterDebit(Transfer transfer, long turn) throws Exception {
        TransferMessage notice = new TransferMessage(transfer.id(), turn);
        if (transfer.feeds().contains(TransferFeed.ROCKETMQ)) {
            sendToRocketMq(resources.rocketMq, InstanceSettings.TOPIC, transfer, notice);
        }
        if (transfer.feeds().contains(TransferFeed.RABBITMQ)) {
            resources
                    .rabbitMq
                    .get()
                    .basicPublish(
                            InstanceSettings.TOPIC,
                            transfer.from().toString(),
                            MessageProperties.PERSISTENT_BASIC,
                            notice.text().getBytes(UTF_8));
        }
        if (transfer.remote() || transfer.consults()) {
            creditEndpoint.askOtherInstance(transfer, xid());
        }
        if (!transfer.remote()) {
            credits.make(transfer);
        }
        if (transfer.feeds().contains(TransferFeed.HALF_MESSAGES)) {
            sendToRocketMq(resources.halfMessages, InstanceSettings.HALF_MESSAGE_TOPIC, transfer, notice);
        }
        if (transfer.feeds().contains(TransferFeed.KAFKA)) {
            sendToKafka(transfer, notice);
            if (bugs.contains(PlantedBug.DOUBLE_PUBLISH)) {
                sendToKafka(transfer, notice);
            }
        }
    }

    private void sendToRocketMq(DefaultMQProducer producer, String topic, Transfer transfer, TransferMessage notice)
            throws Exception {
        String tag = transfer.route() + "-" + transfer.to().database();
        Message message = new Message(topic, tag, notice.text().getBytes(UTF_8));
        if (bugs.contains(PlantedBug.EARLY_MESSAGE)) {
            // Another thread is outside the transaction.
            FutureTask<?> send = new FutureTask<>(() -> producer.send(message));
            new Thread(send).start();
            send.get();
        } else if (transfer.ordered()) {
            producer.send(
                    message,
                    (queues, unused, account) -> queues.get(transfer.from().id() % queues.size()),
                    null);
        } else {
            producer.send(message);
        }
    }

    private void sendToKafka(Transfer transfer, TransferMessage notice) throws Exception {
        resources
                .kafka
                .send(new ProducerRecord<>(
                        InstanceSettings.TOPIC, transfer.from().toString(), notice.text()))
                .get();
    }
}
