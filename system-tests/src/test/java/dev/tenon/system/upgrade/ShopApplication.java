package dev.tenon.system.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * An application that {@link ShopProcess} runs on any release, and directs through its standard input. Any exception ends
 * it, because no transaction may fail in an upgrade.
 */
final class ShopApplication {
    static final String OBEYED = "OBEYED ";
    static final String BEGUN = "BEGUN ";
    static final String COMMITTED = "COMMITTED ";

    private static final int CLERKS = 2;
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    /** A transaction belongs to the thread that began it. */
    private record Open(GlobalTransaction transaction, ExecutorService owner) {}

    private final String databaseServer;
    private final String nameServer;
    private final String kafka;

    /** It has no resource, so it can decide while no shop is served, which leaves phase two pending. */
    private final Tenon initiator;

    private final Tenon participant;
    private final Map<String, Shop> shops = new HashMap<>();
    private final Map<String, Open> open = new HashMap<>();
    private final List<Thread> clerks = new ArrayList<>();
    private final AtomicLong serial = new AtomicLong();
    private volatile boolean busy;

    private ShopApplication(String coordinators, String databaseServer, String nameServer, String kafka) {
        this.databaseServer = databaseServer;
        this.nameServer = nameServer;
        this.kafka = kafka;
        initiator = client(coordinators).rollbackWait(Duration.ofMillis(1)).build();
        participant = client(coordinators).build();
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        ShopApplication application = new ShopApplication(arguments[0], arguments[1], arguments[2], arguments[3]);
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = orders.readLine()) != null; ) {
            String[] words = line.split(" ", -1);
            application.obey(words[1], List.of(words).subList(2, words.length));
            System.out.println(OBEYED + words[0]);
        }
    }

    private static Tenon.Builder client(String coordinators) {
        return Tenon.builder()
                .address(coordinators)
                .reconnectWait(PATIENCE)
                .joinWait(PATIENCE)
                .rollbackWait(PATIENCE)
                .defaultTimeout(Duration.ofMinutes(50));
    }

    private void obey(String order, List<String> words) throws Exception {
        String subject = words.isEmpty() ? "" : words.get(0);
        switch (order) {
            case "serve" ->
                shops.put(
                        subject, new Shop(participant, subject, databaseServer.formatted(subject), nameServer, kafka));
            case "withdraw" -> Objects.requireNonNull(shops.remove(subject)).close();
            case "begin" -> begin(shop(subject), Mode.valueOf(words.get(1)), words.get(2));
            case "commit", "rollback" -> decide(subject, order.equals("commit"));
            case "work" -> startClerks(shop(subject), words.get(1));
            case "rest" -> stopClerks();
            default -> throw new IllegalArgumentException("There is no order " + order);
        }
    }

    private Shop shop(String name) {
        return Objects.requireNonNull(shops.get(name), name);
    }

    /** The end of the join prepares an XA branch and hands a message to the coordinator. */
    private void begin(Shop shop, Mode mode, String work) throws Exception {
        ExecutorService owner = Executors.newSingleThreadExecutor();
        GlobalTransaction transaction =
                owner.submit(() -> initiator.begin(named(work))).get();
        Xid xid = owner.submit(transaction::xid).get();
        participant.join(xid, () -> shop.record(mode, work));
        open.put(work, new Open(transaction, owner));
        System.out.println(BEGUN + work + " " + xid);
    }

    private void decide(String work, boolean commit) throws Exception {
        Open undecided = Objects.requireNonNull(open.remove(work), work);
        Runnable decision = commit ? undecided.transaction()::commit : undecided.transaction()::rollback;
        undecided.owner().submit(decision).get();
        undecided.owner().shutdown();
        if (commit) {
            System.out.println(COMMITTED + work);
        }
    }

    private void startClerks(Shop shop, String prefix) {
        busy = true;
        for (int i = 0; i < CLERKS; i++) {
            Thread clerk = new Thread(() -> {
                try {
                    while (busy) {
                        recordInEveryMode(shop, prefix, serial.incrementAndGet());
                    }
                } catch (Exception e) {
                    throw new IllegalStateException("A transaction failed.", e);
                }
            });
            clerks.add(clerk);
            clerk.start();
        }
    }

    private void recordInEveryMode(Shop shop, String prefix, long number) throws Exception {
        String work = prefix + "-" + number;
        try (GlobalTransaction transaction = participant.begin(named(work))) {
            for (Mode mode : Mode.values()) {
                shop.record(mode, work);
            }
            if (number % 4 == 0) {
                transaction.rollback();
            } else {
                transaction.commit();
                System.out.println(COMMITTED + work);
            }
        }
    }

    private void stopClerks() throws InterruptedException {
        busy = false;
        for (Thread clerk : clerks) {
            clerk.join();
        }
        clerks.clear();
    }

    private static TransactionOptions named(String work) {
        return TransactionOptions.defaults().withName("upgrade").withBusinessKey(work);
    }
}
