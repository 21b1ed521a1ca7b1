package dev.tenon.system.faults;

import dev.tenon.proto.internal.Wire;
import dev.tenon.system.faults.Deployment.Store;
import dev.tenon.system.faults.Evidence.Delivery;
import dev.tenon.system.faults.bank.Account;
import dev.tenon.system.faults.bank.AccountEntry;
import dev.tenon.system.faults.bank.InstanceSettings;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.system.faults.bank.TransferFeed;
import dev.tenon.system.faults.bank.TransferMessage;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.rocketmq.common.message.MessageClientIDSetter;

/** Reads the evidence with bare drivers and stock clients, once the bank has stopped making transfers. */
final class EvidenceCollector {
    private final Deployment deployment;
    private final ClusterWatch watch;
    private volatile List<Map.Entry<String, Long>> awaited = List.of();

    EvidenceCollector(Deployment deployment, ClusterWatch watch) {
        this.deployment = deployment;
        this.watch = watch;
    }

    /** Waits until phase two and the consumers are done. If they are not in time, the evidence shows it. */
    Evidence collect(Duration patience) {
        Instant end = Instant.now().plus(patience);
        while (true) {
            if (isClear(leftovers()) || !Instant.now().isBefore(end)) {
                Evidence evidence = read();
                if (isClear(unsettled(evidence)) || !Instant.now().isBefore(end)) {
                    return evidence;
                }
            }
            FaultScheduler.pause(500, end);
        }
    }

    /** What the latest look found to be unfinished. */
    String awaited() {
        return awaited.isEmpty() ? "the bank to rest, or the evidence to be read" : awaited.toString();
    }

    private static Map<String, Long> unsettled(Evidence evidence) {
        Set<AccountEntry> entries = Set.copyOf(evidence.entries());
        Map<String, Long> counts = new TreeMap<>(evidence.leftovers());
        // One that never reached the coordinator reads as undecided until its deadline.
        counts.put(
                "undecided transfers",
                evidence.cluster().readings().values().stream()
                        .filter(readings ->
                                readings.get(readings.size() - 1).answer().isOpen())
                        .count());
        counts.put(
                "credits that consumers owe",
                Stream.concat(
                                owed(
                                        evidence,
                                        evidence.deliveries().get(TransferFeed.ROCKETMQ),
                                        Transfer.Route.ROCKETMQ_INBOX),
                                owed(
                                        evidence,
                                        evidence.deliveries().get(TransferFeed.KAFKA),
                                        Transfer.Route.KAFKA_LOOP))
                        .filter(credit -> !entries.contains(credit))
                        .count());
        return counts;
    }

    private static Stream<AccountEntry> owed(Evidence evidence, List<Delivery> deliveries, Transfer.Route route) {
        return deliveries.stream()
                .map(delivery -> Transfer.of(evidence.seed(), delivery.notice().transfer()))
                .filter(transfer -> transfer.route() == route)
                .map(Transfer::credit);
    }

    private boolean isClear(Map<String, Long> counts) {
        awaited = counts.entrySet().stream()
                .filter(count -> count.getValue() != 0)
                .toList();
        return awaited.isEmpty();
    }

    /** The reads are not one snapshot. A consumer that is still at work shows as a leftover or an unpaid credit. */
    private Evidence read() {
        Map<Account, Long> balances = balances();
        List<AccountEntry> entries = entries();
        Map<Account, Long> deposits = sums("SELECT account, amount FROM deposit");
        List<Journal.Line> journal = deployment.journals();
        Map<TransferFeed, List<Delivery>> deliveries = new EnumMap<>(TransferFeed.class);
        deliveries.put(TransferFeed.ROCKETMQ, onRocketMq(InstanceSettings.TOPIC));
        deliveries.put(TransferFeed.HALF_MESSAGES, onRocketMq(InstanceSettings.HALF_MESSAGE_TOPIC));
        deliveries.put(
                TransferFeed.RABBITMQ,
                deployment.rabbitMqMessages().stream()
                        .map(message -> new Delivery(
                                TransferMessage.parse(new String(message.getBody(), StandardCharsets.UTF_8)),
                                Objects.requireNonNull(message.getProps().getMessageId())))
                        .toList());
        deliveries.put(
                TransferFeed.KAFKA,
                deployment.kafkaTopic.awaitRecords(0).stream()
                        .map(record -> new Delivery(
                                TransferMessage.parse(record.value()), record.partition() + "@" + record.offset()))
                        .toList());
        watch.lookAtEverything();
        Map<String, Long> leftovers = leftovers();
        leftovers.put("writers still at work", balances.equals(balances()) ? 0L : 1L);
        return new Evidence(
                deployment.seed,
                journal,
                watch.history(),
                balances,
                entries,
                deposits,
                sums("SELECT id, amount FROM turnover"),
                deliveries,
                leftovers);
    }

    private List<Delivery> onRocketMq(String topic) {
        return deployment.rocketMq.delivered(topic).stream()
                .map(message -> new Delivery(
                        TransferMessage.parse(RocketMqAdmin.text(message)), MessageClientIDSetter.getUniqID(message)))
                .toList();
    }

    private List<AccountEntry> entries() {
        List<AccountEntry> entries = new ArrayList<>();
        for (int database = 0; database < Account.DATABASES; database++) {
            for (long[] row : numbers(database, "SELECT transfer, account, amount FROM entry")) {
                entries.add(new AccountEntry(row[0], new Account(database, (int) row[1]), row[2]));
            }
        }
        return entries;
    }

    private Map<Account, Long> balances() {
        return sums("SELECT id, balance FROM account");
    }

    private Map<Account, Long> sums(String accountsAndAmounts) {
        Map<Account, Long> sums = new HashMap<>();
        for (int database = 0; database < Account.DATABASES; database++) {
            for (long[] row : numbers(database, accountsAndAmounts)) {
                sums.merge(new Account(database, (int) row[0]), row[1], Long::sum);
            }
        }
        return sums;
    }

    private List<long[]> numbers(int database, String query) {
        return deployment.stores.get(database).database().rows(query).stream()
                .map(row -> row.stream().mapToLong(Long::parseLong).toArray())
                .toList();
    }

    private Map<String, Long> leftovers() {
        Map<String, Long> counts = new TreeMap<>();
        Wire.Census census = deployment.coordinators.ask(WireClient::census);
        counts.put("live transactions", census.getLiveTransactions());
        counts.put("locks", census.getLocks());
        counts.put("lock waits", census.getLockWaits());
        counts.put("pending branches", census.getPendingBranches());
        counts.put("parked branches", census.getParkedBranches());
        for (Store store : deployment.stores) {
            Database database = store.database();
            for (String rows :
                    List.of("tenon_undo", "tenon_tcc_fence", "underway", "suspense", "account WHERE reserved <> 0")) {
                counts.put(store.name() + ", rows of " + rows, database.number("SELECT COUNT(*) FROM " + rows));
            }
            String prepared =
                    database.engine() == Engine.POSTGRESQL ? "SELECT gid FROM pg_prepared_xacts" : "XA RECOVER";
            counts.put(store.name() + ", prepared XA branches", (long)
                    database.rows(prepared).size());
        }
        counts.put(
                "open Kafka transactions",
                KafkaBroker.await(deployment.kafka.admin().listTransactions().all()).stream()
                        .filter(transaction -> transaction.state() == TransactionState.ONGOING
                                || transaction.state() == TransactionState.PREPARE_COMMIT)
                        .count());
        return counts;
    }
}
