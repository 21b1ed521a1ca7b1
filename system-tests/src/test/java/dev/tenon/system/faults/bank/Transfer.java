package dev.tenon.system.faults.bank;

import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;

/**
 * What one global transaction is meant to do. It follows from the seed and the id, so the audit knows it without
 * trusting the application.
 *
 * @param remote whether the other instance makes the credit
 * @param consults whether the other instance joins only to read
 * @param explicit whether each leg is one local transaction, or else auto-commit statements
 * @param ordered whether a RocketMQ message goes to the queue of the paying account
 * @param showsXid whether the application reads the xid at the start; one that nobody has seen takes shorter paths in the client
 * @param abandoned whether the application rolls back after doing all the work
 * @param spans whether the debit is a local transaction that lasts as long as the global one
 */
public record Transfer(
        long id,
        Account from,
        Account to,
        long amount,
        Route route,
        boolean remote,
        boolean consults,
        boolean explicit,
        Set<TransferFeed> feeds,
        boolean ordered,
        boolean showsXid,
        boolean abandoned,
        Duration timeout,
        boolean spans) {
    /** Shorter than the longer faults, so that transactions time out with their owners frozen or cut off. */
    static final Duration USUAL_TIMEOUT = Duration.ofSeconds(4);

    /** So few that transfers often read each other's undecided writes. */
    private static final int VERSIONED_ACCOUNTS = 2;

    /** How the money reaches the receiving account. */
    public enum Route {
        UNDO_LOG,
        XA,
        TCC,
        SAGA,
        ROCKETMQ_INBOX,
        KAFKA_LOOP,
        /** Both legs read the balance, and write a new one if the version is still the same. */
        VERSIONED,
        /** The credit reads the balance and writes a new one, with no check. */
        UNVERSIONED;

        boolean isByConsumer() {
            return this == ROCKETMQ_INBOX || this == KAFKA_LOOP;
        }

        boolean readsThenWrites() {
            return this == VERSIONED || this == UNVERSIONED;
        }
    }

    public static Transfer of(long seed, long id) {
        SplittableRandom random = new SplittableRandom(new SplittableRandom(seed).nextLong() + id);
        // Left to chance, few would meet all that it takes to hold both databases until the commit.
        boolean plain = random.nextInt(6) == 0;
        // More go by undo log, as only those contend for rows with the debits.
        Route route = plain || random.nextInt(8) == 0
                ? Route.UNDO_LOG
                : Route.values()[random.nextInt(Route.values().length)];
        int payer = random.nextInt(Account.DATABASES);
        boolean remote = random.nextBoolean() && !route.isByConsumer() && !plain;
        int payee = switch (route) {
            case VERSIONED -> random.nextInt(VERSIONED_ACCOUNTS);
            // The number of the instance that makes the credit.
            case UNVERSIONED -> Math.floorMod(id + (remote ? 1 : 0), InstanceSettings.INSTANCES);
            default -> random.nextInt(Account.PER_ROUTE);
        };
        return new Transfer(
                id,
                route == Route.VERSIONED
                        ? Account.of(payer, route, random.nextInt(VERSIONED_ACCOUNTS))
                        : Account.paying(payer, random.nextInt(Account.PER_ROUTE)),
                Account.of(1 - payer, route, payee),
                random.nextInt(1, 1000),
                route,
                remote,
                /* consults= */ !remote && !plain && random.nextInt(4) == 0,
                /* explicit= */ plain || random.nextBoolean(),
                feeds(random, route),
                /* ordered= */ random.nextBoolean(),
                /* showsXid= */ !plain && random.nextBoolean(),
                /* abandoned= */ random.nextInt(route.readsThenWrites() ? 3 : 8) == 0,
                // Some time out at about the moment they commit.
                random.nextInt(16) == 0 ? Duration.ofMillis(random.nextInt(5, 150)) : USUAL_TIMEOUT,
                /* spans= */ random.nextInt(4) == 0 && route != Route.VERSIONED);
    }

    private static Set<TransferFeed> feeds(SplittableRandom random, Route route) {
        Set<TransferFeed> feeds = EnumSet.noneOf(TransferFeed.class);
        for (TransferFeed feed : TransferFeed.values()) {
            if (random.nextInt(3) == 0) {
                feeds.add(feed);
            }
        }
        if (route.isByConsumer()) {
            feeds.add(route == Route.KAFKA_LOOP ? TransferFeed.KAFKA : TransferFeed.ROCKETMQ);
        }
        return feeds;
    }

    public boolean isOrderedOn(TransferFeed feed) {
        return ordered || !feed.takesUnorderedMessages();
    }

    /** Whether it ends by adding its amount to the turnover in each database. */
    public boolean countsTurnover() {
        return !spans && !showsXid && !remote && !consults;
    }

    public int turnoverRow() {
        return (int) (amount % BankSql.TURNOVER_ROWS);
    }

    public AccountEntry debit() {
        return new AccountEntry(id, from, -amount);
    }

    public AccountEntry credit() {
        return new AccountEntry(id, to, amount);
    }

    public List<AccountEntry> entries() {
        return List.of(debit(), credit());
    }
}
