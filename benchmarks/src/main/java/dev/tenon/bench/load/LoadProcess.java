package dev.tenon.bench.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.HdrHistogram.Recorder;

/**
 * A JVM for applications. It obeys lines of {@code TAG APPLICATION COMMAND}, and answers each after its tag. The commands
 * are {@code open NAME=VALUE...}, {@code run THREADS MILLISECONDS}, {@code audit}, {@code findings} and {@code close}.
 */
public final class LoadProcess {
    public static final String SOUND = "passed";

    private record Opened(Fixture fixture, Application application, Driver driver) {}

    private final Map<String, Opened> applications = new HashMap<>();
    private final ExecutorService workers = Executors.newCachedThreadPool();

    private LoadProcess() {}

    public static void main(String[] arguments) {
        try {
            new LoadProcess().serve();
        } catch (Exception | LinkageError e) {
            e.printStackTrace(System.out);
        }
        // The peers' clients keep threads that would hold the JVM up.
        Runtime.getRuntime().halt(1);
    }

    private void serve() throws Exception {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
            List<String> words = List.of(line.split(" ", -1));
            System.out.println(words.get(0) + " " + obey(words.get(1), words.get(2), words.subList(3, words.size())));
        }
    }

    private String obey(String name, String command, List<String> arguments) throws Exception {
        if (command.equals("open")) {
            Fixture fixture = new Fixture(arguments);
            Recorder latencies = new Recorder(2);
            Application application = application(fixture, latencies);
            applications.put(name, new Opened(fixture, application, new Driver(application, latencies, workers)));
            return "";
        }
        Opened opened = Objects.requireNonNull(applications.get(name), name);
        return switch (command) {
            case "run" ->
                opened.driver()
                        .run(Integer.parseInt(arguments.get(0)), Duration.ofMillis(Long.parseLong(arguments.get(1))))
                        .toLine();
            case "audit" -> opened.application().audit().orElse(SOUND);
            case "findings" -> opened.application().findings();
            case "close" -> {
                applications.remove(name);
                opened.fixture().close();
                yield "";
            }
            default -> throw new IllegalArgumentException("There is no command " + command);
        };
    }

    private static Application application(Fixture fixture, Recorder latencies) throws Exception {
        return switch (fixture.kind()) {
            case BRANCHES ->
                fixture.has(Setting.TENON_ADDRESS) ? new TenonBranches(fixture) : new SeataBranches(fixture);
            case TRANSFERS -> new Transfers(fixture);
            case ORM_TRANSFERS -> new OrmTransfers(fixture);
            case STATEMENTS -> new Statements(fixture);
            case TENON_ROCKETMQ -> new Orders(fixture, latencies, TenonShop::onRocketMq, Consumers::ofRocketMq);
            case TENON_KAFKA -> new Orders(fixture, latencies, TenonShop::onKafka, Consumers::ofKafka);
            case CHECK_BACK, CHECK_BACK_TABLE ->
                new Orders(fixture, latencies, CheckBackShop::new, Consumers::ofRocketMq);
            case OUTBOX -> new Orders(fixture, latencies, OutboxShop::new, Consumers::ofRocketMq);
        };
    }
}
