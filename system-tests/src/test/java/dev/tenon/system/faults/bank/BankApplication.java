package dev.tenon.system.faults.bank;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * One instance of the bank. It makes transfers from the moment it starts, and takes orders on its standard input:
 * {@link #REST}, {@link #WORK}, {@link #STOP_AT}, {@link #GO_ON} or the name of a {@link PlantedBug}. It echoes each line when it has obeyed.
 */
public final class BankApplication {
    public static final String READY = "The bank is open";

    /** Finish the transfers under way and begin no more. Phase two and the consumers go on. */
    public static final String REST = "REST";

    public static final String WORK = "WORK";

    /** Followed by a name and a {@link CommitStep}. The next transfer to get there waits for {@link #GO_ON} with that name. */
    public static final String STOP_AT = "STOP_AT";

    public static final String GO_ON = "GO_ON";

    private static final int TELLERS = 4;
    /** One for each teller, and one for the reader. */
    private static final int DESKS = TELLERS + 1;

    // The pauses leave processor time for the servers that are starting again.
    private static final Duration PAUSE = Duration.ofMillis(10);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);
    private static final Duration PAUSE_AFTER_READ = Duration.ofMillis(100);

    private final InstanceSettings settings;
    private final Set<PlantedBug> bugs = ConcurrentHashMap.newKeySet();
    private final Semaphore desks = new Semaphore(DESKS, true);
    private final Journal journal;
    private final CommitStops stops;
    private final AtomicLong lastId;

    private BankApplication(InstanceSettings settings) throws IOException {
        this.settings = settings;
        journal = new Journal(settings.journal());
        stops = new CommitStops(journal);
        lastId = new AtomicLong(new Journal.Reader(settings.journal())
                .lines().stream()
                        .filter(line -> line.event() == Journal.Event.BEGUN)
                        .mapToLong(Journal.Line::transfer)
                        .max()
                        .orElse(settings.instance()));
    }

    public static void main(String[] arguments) throws Exception {
        // The run counts an instance that ends by itself as a violation, so no dead thread goes unnoticed.
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            System.err.println("Thread " + thread.getName() + " died.");
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        BankApplication application = new BankApplication(InstanceSettings.parse(arguments));
        application.open();
        System.out.println(READY);
        application.takeOrders();
    }

    private void open() throws Exception {
        BankResources resources = new BankResources(settings, stops.watch);
        PlainReads plainReads = new PlainReads(resources, journal);
        Credits credits = new Credits(resources, plainReads, bugs);
        CreditEndpoint creditEndpoint = new CreditEndpoint(settings, resources.tenon, credits, plainReads);
        creditEndpoint.open();
        Teller teller = new Teller(resources, credits, plainReads, creditEndpoint, journal, bugs);
        for (int i = 0; i < TELLERS; i++) {
            new Thread(() -> keepWorking(teller), "teller-" + i).start();
        }
        LockingReader reader = new LockingReader(resources, journal, bugs);
        new Thread(() -> keepReading(reader), "reader").start();
        new Consumers(settings, resources).start();
    }

    private void keepWorking(Teller teller) {
        while (true) {
            desks.acquireUninterruptibly();
            long id = lastId.addAndGet(InstanceSettings.INSTANCES);
            stops.begun(id);
            boolean asPlanned = teller.carryOut(Transfer.of(settings.seed(), id));
            stops.ended();
            desks.release();
            LockSupport.parkNanos((asPlanned ? PAUSE : PAUSE_AFTER_FAILURE).toNanos());
        }
    }

    private void keepReading(LockingReader reader) {
        while (true) {
            desks.acquireUninterruptibly();
            reader.read();
            desks.release();
            LockSupport.parkNanos(PAUSE_AFTER_READ.toNanos());
        }
    }

    private void takeOrders() throws IOException {
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = orders.readLine()) != null; ) {
            String[] words = line.split(" ", -1);
            switch (words[0]) {
                case STOP_AT -> stops.stopAt(words[1], CommitStep.valueOf(words[2]));
                case GO_ON -> stops.goOn(words[1]);
                case REST -> desks.acquireUninterruptibly(DESKS);
                case WORK -> desks.release(DESKS);
                default -> bugs.add(PlantedBug.valueOf(words[0]));
            }
            System.out.println(line);
        }
    }
}
