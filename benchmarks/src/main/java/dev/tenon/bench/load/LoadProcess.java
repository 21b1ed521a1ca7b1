package dev.tenon.bench.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import org.HdrHistogram.Recorder;

/** Obeys lines of {@code TAG run THREADS MILLISECONDS}, {@code TAG audit} and {@code TAG findings}, and answers each after its tag. */
public final class LoadProcess {
    public static final String READY = "The application is ready.";
    public static final String SOUND = "passed";

    private LoadProcess() {}

    public static void main(String[] arguments) {
        try {
            serve();
        } catch (Exception | LinkageError e) {
            e.printStackTrace(System.out);
        }
        // The peers' clients keep threads that would hold the JVM up.
        Runtime.getRuntime().halt(1);
    }

    private static void serve() throws Exception {
        Recorder latencies = new Recorder(3);
        Application application = application(latencies);
        Driver driver = new Driver(application, latencies);
        System.out.println(READY);
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
            String[] words = line.split(" ", -1);
            String answer = switch (words[1]) {
                case "audit" -> application.audit().orElse(SOUND);
                case "findings" -> application.findings();
                default ->
                    driver.run(Integer.parseInt(words[2]), Duration.ofMillis(Long.parseLong(words[3])))
                            .toLine();
            };
            System.out.println(words[0] + " " + answer);
        }
    }

    private static Application application(Recorder latencies) throws Exception {
        return switch (Setting.Kind.valueOf(Setting.KIND.text())) {
            case BRANCHES -> Setting.TENON_ADDRESS.isSet() ? new TenonBranches() : new SeataBranches();
            case TRANSFERS -> new Transfers(coordination());
            case ORM_TRANSFERS -> new OrmTransfers(coordination());
            case STATEMENTS -> new Statements(coordination());
            case TENON_ROCKETMQ -> new Orders(latencies, TenonShop::onRocketMq, Consumers::ofRocketMq);
            case TENON_KAFKA -> new Orders(latencies, TenonShop::onKafka, Consumers::ofKafka);
            case CHECK_BACK -> new Orders(latencies, CheckBackShop::new, Consumers::ofRocketMq);
            case OUTBOX -> new Orders(latencies, OutboxShop::new, Consumers::ofRocketMq);
        };
    }

    private static Coordination coordination() {
        if (Setting.TENON_ADDRESS.isSet()) {
            return new TenonCoordination();
        }
        return Setting.SEATA_ADDRESS.isSet() ? new SeataCoordination() : new Coordination.None();
    }
}
